// The search box: tells heights, transaction ids and addresses apart by their shape.

const HINT = "Enter a block height, a transaction id of 64 hex digits, or a sotto1… address.";

export function bindSearch(form) {
  const input = form.querySelector("input");
  input.addEventListener("input", () => input.setCustomValidity(""));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const route = routeOf(input.value.trim().toLowerCase());
    if (route) {
      location.hash = route;
      form.reset();
      input.blur();
    } else {
      input.setCustomValidity(HINT);
      input.reportValidity();
    }
  });
}

function routeOf(text) {
  if (/^(0x)?[0-9a-f]{64}$/.test(text)) return `#/tx/${text.slice(-64)}`;
  if (/^#?(\d{1,15}|\d{1,3}(,\d{3}){1,4})$/.test(text)) return `#/block/${text.replace(/\D/g, "")}`;
  if (/^sotto1[0-9a-z]*$/.test(text)) return `#/account/${text}`;
  return null;
}

// Building elements. A string is only ever added as a text node.

/** `h("a.x.y", {href}, ...children)`. Attributes are optional; false and null children are left out. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, content);
}

export function svg(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, content);
}

function build(element, classes, content) {
  if (classes.length) element.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") {
      // The page's policy forbids the `style` attribute, but not the object.
      for (const property of Object.entries(value)) element.style.setProperty(...property);
    } else if (name.startsWith("on")) {
      element.addEventListener(name.slice(2), value);
    } else if (value != null) {
      element.setAttribute(name, value);
    }
  }
  element.append(...present(content));
  return element;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child !== false && child != null);
}

/**
 * Makes `children` the content of `parent`, but keeps every old child that equals a new one, so
 * that a refresh disturbs neither focus, selection nor a click. Use it on stateless children only.
 */
export function show(parent, ...children) {
  const unused = new Set(parent.childNodes);
  const wanted = present(children).map((child) => {
    const node = child instanceof Node ? child : new Text(child);
    const twin = [...unused].find((old) => old.isEqualNode(node));
    unused.delete(twin);
    return twin ?? node;
  });
  unused.forEach((old) => old.remove());
  wanted.forEach((node, index) => {
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index]);
  });
}

//! The demo's voice.

use std::fmt::Display;

use console::{Style, Term};

/// Writes to stdout, or to stderr when stdout is kept for JSON.
pub struct Narrator {
    term: Term,
    plain: Style,
    steps: u32,
}

impl Narrator {
    pub fn new(json: bool) -> Self {
        let (term, plain) = match json {
            true => (Term::stderr(), Style::new().for_stderr()),
            false => (Term::stdout(), Style::new().for_stdout()),
        };
        Self { term, plain, steps: 0 }
    }

    pub fn title(&self, name: &str, claim: &str) {
        self.line(format!("\n{}: {claim}", self.style().bold().cyan().apply_to(name)));
    }

    pub fn step(&mut self, heading: impl Display) {
        self.steps += 1;
        let number = self.style().bold().cyan().apply_to(self.steps);
        self.line(format!("\n{number}  {}", self.style().bold().apply_to(heading)));
    }

    /// Several lines that belong together, such as a table.
    pub fn block(&self, text: impl Display) {
        self.indented(text, &self.style());
    }

    pub fn passed(&self, check: impl Display) {
        self.line(format!("   {} {check}", self.style().green().apply_to("✓")));
    }

    pub fn headline(&self, text: impl Display) {
        self.line(format!("\n   {}\n", self.style().bold().apply_to(text)));
    }

    pub fn aside(&self, text: impl Display) {
        self.indented(text, &self.style().dim());
    }

    fn indented(&self, text: impl Display, style: &Style) {
        text.to_string().lines().for_each(|line| self.line(format!("   {}", style.apply_to(line))));
    }

    fn style(&self) -> Style {
        self.plain.clone()
    }

    fn line(&self, text: String) {
        // The checks go on, and decide the exit code, even if no one is reading.
        let _ = self.term.write_line(&text);
    }
}

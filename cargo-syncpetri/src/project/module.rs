//! A suite's module, as it is written in its source file.

use std::fs;

use anyhow::{Context, Result};
use syn::visit::Visit;
use syn::{Item, ItemMod};

use super::Suite;

/// The text of the file, and the module in it.
pub struct Module {
    pub file_text: String,
    syntax: ItemMod,
}

impl Module {
    pub fn of(suite: &Suite) -> Result<Self> {
        let file = suite.source.display();
        let text =
            fs::read_to_string(&suite.source).with_context(|| format!("cannot read {file}"))?;
        Self::find(text, &suite.name).with_context(|| format!("cannot use {file}"))
    }

    fn find(file_text: String, name: &str) -> Result<Self> {
        let mut finder = Finder {
            name,
            found: Vec::new(),
        };
        finder.visit_file(&syn::parse_file(&file_text)?);
        let [syntax] = finder.found.try_into().ok().with_context(|| {
            format!("it must have exactly one `#[scenarios] mod {name}` outside any macro")
        })?;
        Ok(Self { file_text, syntax })
    }

    pub fn items(&self) -> &[Item] {
        self.syntax.content.as_ref().map_or(&[], |(_, items)| items)
    }

    /// The module with its attribute, formatted anew.
    pub fn source(&self) -> String {
        let module = &self.syntax;
        prettyplease::unparse(&syn::parse_quote!(#module))
    }

    /// The text of the file with `item` added at the end of the module. All other bytes stay as they are.
    pub fn with_item(&self, item: &str) -> String {
        let (brace, _) = self.syntax.content.as_ref().expect("a suite has braces");
        let closing = brace.span.close().start();
        let text = &self.file_text;
        // syn leaves a byte order mark out of its count of columns.
        let body = text.trim_start_matches('\u{feff}');
        let earlier_lines = body.split_inclusive('\n').take(closing.line - 1);
        let line_start = text.len() - body.len() + earlier_lines.map(str::len).sum::<usize>();
        let before_brace: String = text[line_start..].chars().take(closing.column).collect();
        let (position, indent) = match before_brace.trim() {
            "" => (line_start, before_brace.as_str()),
            _ => (line_start + before_brace.len(), ""),
        };
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let lines = item
            .lines()
            .map(|line| format!("{indent}    {line}{newline}"));
        let (before, after) = text.split_at(position);
        format!("{before}{newline}{}{after}", lines.collect::<String>())
    }
}

struct Finder<'a> {
    name: &'a str,
    found: Vec<ItemMod>,
}

impl Visit<'_> for Finder<'_> {
    fn visit_item_mod(&mut self, module: &ItemMod) {
        let mut attributes = module.attrs.iter().map(|attr| attr.path().segments.last());
        let is_suite = attributes.any(|last| last.is_some_and(|last| last.ident == "scenarios"));
        if is_suite && module.ident == self.name && module.content.is_some() {
            self.found.push(module.clone());
        }
        syn::visit::visit_item_mod(self, module);
    }
}

#[cfg(test)]
mod tests {
    use super::Module;

    fn added(text: &str) -> String {
        let module = Module::find(text.to_owned(), "map").unwrap();
        module.with_item("one! {\n}")
    }

    #[test]
    fn an_item_is_indented_as_its_module_and_keeps_the_line_endings() {
        let before =
            "\u{feff}mod map {\n    #[scenarios]\n    mod map {\n        fn é() {}\n    }\n}\n";
        let after = before.replace("é() {}\n", "é() {}\n\n        one! {\n        }\n");
        assert_eq!(added(before), after);
        let windows = |text: &str| text.replace('\n', "\r\n");
        assert_eq!(added(&windows(before)), windows(&after));
    }

    #[test]
    fn a_module_may_be_on_one_line() {
        assert_eq!(
            added("\u{feff}#[a::scenarios] mod map { fn é() {} } // }"),
            "\u{feff}#[a::scenarios] mod map { fn é() {} \n    one! {\n    }\n} // }"
        );
    }

    #[test]
    fn a_module_that_is_missing_or_ambiguous_is_refused() {
        let suite = "#[scenarios] mod map {}";
        for text in [format!("m! {{ {suite} }}"), suite.repeat(2)] {
            assert!(Module::find(text, "map").is_err());
        }
    }
}

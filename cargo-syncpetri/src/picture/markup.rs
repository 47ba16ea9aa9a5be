//! Builds HTML and SVG as a tree. Text and attribute values are escaped when it is printed, since
//! they may come from the code under test. Tags and attribute names are constants.

use std::fmt::{self, Display, Write};

#[derive(Clone)]
pub struct Element {
    tag: &'static str,
    attributes: Vec<(&'static str, String)>,
    children: Vec<Node>,
}

#[derive(Clone)]
enum Node {
    Element(Element),
    Text(String),
    Verbatim(&'static str),
}

pub fn element(tag: &'static str) -> Element {
    Element {
        tag,
        attributes: Vec::new(),
        children: Vec::new(),
    }
}

impl Element {
    pub fn set(mut self, name: &'static str, value: impl Display) -> Self {
        self.attributes.push((name, value.to_string()));
        self
    }

    pub fn class(self, class: impl Display) -> Self {
        self.set("class", class)
    }

    pub fn text(mut self, text: impl Display) -> Self {
        self.children.push(Node::Text(text.to_string()));
        self
    }

    /// Adds text in which pairs of backticks mark code.
    pub fn prose(self, text: &str) -> Self {
        let Some((before, code, after)) = text.split_once('`').and_then(|(before, rest)| {
            let (code, after) = rest.split_once('`')?;
            Some((before, code, after))
        }) else {
            return self.text(text);
        };
        let code = element("code").text(code);
        self.text(before).child(code).prose(after)
    }

    /// Adds text of our own that must not be escaped, such as a style sheet.
    pub fn verbatim(mut self, text: &'static str) -> Self {
        self.children.push(Node::Verbatim(text));
        self
    }

    pub fn child(self, child: Self) -> Self {
        self.children([child])
    }

    pub fn children(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children
            .extend(children.into_iter().map(Node::Element));
        self
    }
}

impl Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{}", self.tag)?;
        for (name, value) in &self.attributes {
            write!(f, " {name}=\"{}\"", Escaped(value))?;
        }
        if self.tag == "meta" {
            return f.write_str(">");
        }
        f.write_str(">")?;
        for child in &self.children {
            match child {
                Node::Element(element) => element.fmt(f),
                Node::Text(text) => Escaped(text).fmt(f),
                Node::Verbatim(text) => f.write_str(text),
            }?;
        }
        write!(f, "</{}>", self.tag)
    }
}

struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            '\n' | '\t' => f.write_char(c),
            // XML forbids these characters, even when escaped.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(c),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_loses_its_backticks_and_stays_text() {
        assert_eq!(
            element("p").prose("`a<b>` gave `c").to_string(),
            "<p><code>a&lt;b&gt;</code> gave `c</p>"
        );
    }

    #[test]
    fn text_and_attributes_stay_text() {
        let text = "\"><b>&amp;\u{1b}";
        let escaped = "&quot;&gt;&lt;b&gt;&amp;amp;\u{fffd}";
        assert_eq!(
            element("p").set("title", text).text(text).to_string(),
            format!("<p title=\"{escaped}\">{escaped}</p>")
        );
    }
}

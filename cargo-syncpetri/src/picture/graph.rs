//! Nodes and edges, written as DOT or as Mermaid.

use std::fmt::Write;

#[derive(Default)]
pub struct Graph {
    pub(super) title: String,
    pub(super) downwards: bool,
    pub(super) nodes: Vec<Node>,
    pub(super) edges: Vec<Edge>,
}

pub(super) struct Node {
    pub(super) lines: Vec<String>,
    pub(super) is_place: bool,
}

/// `from` and `to` are indices into the list of nodes.
pub(super) struct Edge {
    pub(super) from: usize,
    pub(super) to: usize,
    pub(super) stroke: Stroke,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stroke {
    /// Tokens flow, or one event comes before another.
    Arrow,
    /// A place is read, or two events conflict.
    Dashed,
}

impl Graph {
    pub fn dot(&self) -> String {
        let direction = if self.downwards { "TB" } else { "LR" };
        let mut text = format!("digraph \"{}\" {{\n", dot_text(&self.title));
        let _ = writeln!(
            text,
            "    rankdir={direction};\n    node [fontname=monospace];"
        );
        for (id, Node { lines, is_place }) in self.nodes.iter().enumerate() {
            let lines: Vec<_> = lines.iter().map(|line| dot_text(line)).collect();
            let label = lines.join("\\n");
            let shape = if *is_place { "ellipse" } else { "box" };
            let _ = writeln!(text, "    n{id} [shape={shape}, label=\"{label}\"];");
        }
        for Edge { from, to, stroke } in &self.edges {
            let style = match stroke {
                Stroke::Arrow => "",
                Stroke::Dashed if self.downwards => " [style=dashed, dir=none, constraint=false]",
                Stroke::Dashed => " [style=dashed, dir=none]",
            };
            let _ = writeln!(text, "    n{from} -> n{to}{style};");
        }
        text + "}"
    }

    pub fn mermaid(&self) -> String {
        let mut text = format!("flowchart {}", if self.downwards { "TB" } else { "LR" });
        for (id, Node { lines, is_place }) in self.nodes.iter().enumerate() {
            let lines: Vec<_> = lines.iter().map(|line| mermaid_text(line)).collect();
            let (open, close) = if *is_place { ("([", "])") } else { ("[", "]") };
            let _ = write!(text, "\n    n{id}{open}\"{}\"{close}", lines.join("<br>"));
        }
        for Edge { from, to, stroke } in &self.edges {
            let link = match stroke {
                Stroke::Arrow => "-->",
                Stroke::Dashed => "-.-",
            };
            let _ = write!(text, "\n    n{from} {link} n{to}");
        }
        text
    }
}

/// Escapes a label. Graphviz interprets backslashes and HTML entities even in a quoted string.
fn dot_text(text: &str) -> String {
    let text = text.replace('\\', "\\\\").replace('"', "\\\"");
    text.replace('&', "&amp;").replace(char::is_control, " ")
}

/// Escapes a label. Mermaid interprets HTML and Markdown even in a quoted string, so special
/// characters are written as numeric codes, such as `#60;` for `<`.
fn mermaid_text(text: &str) -> String {
    let mut previous = ' ';
    let encode = |c: char| {
        let in_word = std::mem::replace(&mut previous, c).is_alphanumeric();
        if c.is_alphanumeric() || " (),:=".contains(c) || c == '_' && in_word {
            c.to_string()
        } else {
            format!("#{};", u32::from(c))
        }
    };
    text.chars().map(encode).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_stay_text() {
        let text = r#"try_send(&_x) "<b>" \N #1;"#;
        assert_eq!(dot_text(text), r#"try_send(&amp;_x) \"<b>\" \\N #1;"#);
        assert_eq!(
            mermaid_text(text),
            "try_send(#38;#95;x) #34;#60;b#62;#34; #92;N #35;1#59;"
        );
    }
}

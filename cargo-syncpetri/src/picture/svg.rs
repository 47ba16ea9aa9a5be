//! The shapes that the SVG pictures are made of. All text is monospaced, so its size is known.

use super::graph::Stroke;
use super::markup::{Element, element};

pub const STYLE: &str = include_str!("svg.css");

/// The width of one character in pixels, rounded up so that text does not overflow its box.
const CHAR_WIDTH: f32 = 7.4;
pub(super) const LINE_HEIGHT: usize = 15;
const PADDING: usize = 8;
pub(super) const MARGIN: usize = 12;

/// A box with a name, and lines of detail below it.
pub(super) struct Shape {
    class: &'static str,
    name: Vec<String>,
    details: Vec<String>,
    pub(super) x: usize,
    pub(super) y: usize,
    pub(super) width: usize,
}

/// Part of a picture, with its corner at the origin.
pub(super) struct Drawing {
    pub(super) width: usize,
    pub(super) height: usize,
    pub(super) parts: Vec<Element>,
}

pub(super) fn text_width(text: &str) -> usize {
    // An estimate: U+1100 is the first double-width character, and all later ones are taken to be
    // wide.
    let cells = text.chars().map(|c| if c < '\u{1100}' { 1 } else { 2 });
    (cells.sum::<usize>() as f32 * CHAR_WIDTH).ceil() as usize
}

/// Breaks `text` at spaces, into lines of at most `columns` characters. A longer word is not
/// broken.
fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < columns => {
                *line += &format!(" {word}");
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

pub(super) fn title(text: &str, x: usize, y: usize) -> Element {
    let text = element("text").class("title").text(text);
    text.set("x", x).set("y", y + LINE_HEIGHT - 3)
}

/// An edge as a curve. Its ends are horizontal, or vertical if `downwards`.
pub(super) fn curve(
    from: (usize, usize),
    to: (usize, usize),
    stroke: Stroke,
    downwards: bool,
) -> Element {
    let ((x1, y1), (x2, y2)) = (from, to);
    let mid_x = (x1 + x2) / 2;
    let mid_y = (y1 + y2) / 2;
    let (bend, head) = if downwards {
        (format!("{x1} {mid_y} {x2} {mid_y}"), "l-3 -7h6z")
    } else {
        (format!("{mid_x} {y1} {mid_x} {y2}"), "l-7 -3v6z")
    };
    let path = element("path").set("d", format!("M{x1} {y1}C{bend} {x2} {y2}"));
    match stroke {
        Stroke::Dashed => path.class("dashed"),
        Stroke::Arrow => {
            let head = element("path")
                .class("head")
                .set("d", format!("M{x2} {y2}{head}"));
            element("g").children([path.class("arrow"), head])
        }
    }
}

impl Shape {
    pub(super) fn new(class: &'static str, name: &str, details: &[String], columns: usize) -> Self {
        let name = wrap(name, columns);
        let details: Vec<_> = details
            .iter()
            .flat_map(|text| wrap(text, columns))
            .collect();
        let widths = name.iter().chain(&details).map(|line| text_width(line));
        Self {
            width: widths.max().unwrap_or(0) + 2 * PADDING,
            x: 0,
            y: 0,
            class,
            name,
            details,
        }
    }

    pub(super) fn height(&self) -> usize {
        (self.name.len() + self.details.len()) * LINE_HEIGHT + PADDING
    }

    pub(super) fn left(&self) -> (usize, usize) {
        (self.x, self.y + self.height() / 2)
    }

    pub(super) fn right(&self) -> (usize, usize) {
        (self.x + self.width, self.y + self.height() / 2)
    }

    pub(super) fn top(&self) -> (usize, usize) {
        (self.x + self.width / 2, self.y)
    }

    pub(super) fn bottom(&self) -> (usize, usize) {
        (self.x + self.width / 2, self.y + self.height())
    }

    pub(super) fn draw(&self, corner_radius: usize) -> Element {
        let outline = element("rect")
            .set("x", self.x)
            .set("y", self.y)
            .set("rx", corner_radius);
        let outline = outline
            .set("width", self.width)
            .set("height", self.height());
        let names = self.name.iter().map(|line| (line, "name"));
        let lines = names.chain(self.details.iter().map(|line| (line, "detail")));
        let texts = (1..).zip(lines).map(|(row, (line, class))| {
            let text = element("text").class(class).set("text-anchor", "middle");
            text.set("x", self.top().0)
                .set("y", self.y + row * LINE_HEIGHT + 1)
                .text(line)
        });
        let group = element("g").class(format!("shape {}", self.class));
        group.child(outline).children(texts)
    }
}

impl Drawing {
    /// The drawing, with its corner moved to (`x`, `y`).
    pub(super) fn at(self, x: usize, y: usize) -> Element {
        let group = element("g").set("transform", format!("translate({x} {y})"));
        group.children(self.parts)
    }

    /// An `<svg>` for a page that has [`STYLE`].
    pub(super) fn inline(self, name: &str) -> Element {
        let width = self.width;
        let height = self.height;
        let svg = element("svg").set("xmlns", "http://www.w3.org/2000/svg");
        let svg = svg.set("width", width).set("height", height);
        let svg = svg.set("viewBox", format!("0 0 {width} {height}"));
        svg.set("role", "img")
            .set("aria-label", name)
            .children(self.parts)
    }

    /// An `<svg>` that is a file of its own.
    pub(super) fn standalone(mut self, name: &str) -> Element {
        let background = element("rect")
            .class("paper")
            .set("width", "100%")
            .set("height", "100%");
        self.parts
            .splice(0..0, [element("style").verbatim(STYLE), background]);
        self.inline(name)
    }
}

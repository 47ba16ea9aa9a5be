//! Lays a net out as one panel for each operation, in three columns: inputs, transitions, outputs.
//!
//! A place is drawn again in each panel that touches it. Nearly every operation touches the same
//! few places, so in a single graph of a real net too many arcs would cross.

use std::collections::BTreeMap;

use syncpetri_model::ClassId;

use super::graph::Stroke;
use super::markup::{Element, element};
use super::net::{NetPicture, Operation};
use super::svg::{Drawing, LINE_HEIGHT, MARGIN, Shape, curve, text_width, title};
use super::transition::{Place, PlaceKind};

const GUARD_COLUMNS: usize = 28;
const ARC_LENGTH: usize = 40;
const ROW_GAP: usize = 8;
const PLACE_RADIUS: usize = 11;
const PAGE_WIDTH: usize = 1500;

/// Whether the tests have seen a case, which decides its colour.
#[derive(Clone, Copy)]
pub enum CaseCoverage {
    /// Coverage is not shown.
    NotShown,
    Seen,
    Unseen,
}

impl NetPicture {
    /// The whole net, as a standalone SVG.
    pub fn svg(&self) -> Element {
        let plain = |operation: &Operation| operation.panel(&|_| CaseCoverage::NotShown);
        let panels: Vec<_> = self.operations.iter().map(plain).collect();
        let column_width = panels.iter().map(|panel| panel.width).max().unwrap_or(0) + MARGIN;
        let columns = (PAGE_WIDTH / column_width)
            .min(panels.len().div_ceil(3))
            .max(1);
        let marking = self.marking_strip(columns * column_width - MARGIN);
        let top = 2 * MARGIN + LINE_HEIGHT;
        let mut bottoms = vec![top + marking.height + MARGIN; columns];
        let width = (columns * column_width)
            .max(marking.width + MARGIN)
            .max(text_width(&self.title) + MARGIN);
        let mut parts = vec![title(&self.title, MARGIN, MARGIN), marking.at(MARGIN, top)];
        for panel in panels {
            let column = (0..columns)
                .min_by_key(|column| bottoms[*column])
                .unwrap_or(0);
            let x = MARGIN + column * column_width;
            let y = bottoms[column];
            bottoms[column] += panel.height + MARGIN;
            let frame = element("rect")
                .class("panel")
                .set("x", x)
                .set("y", y)
                .set("rx", 6);
            parts.push(
                frame
                    .set("width", column_width - MARGIN)
                    .set("height", panel.height),
            );
            parts.push(panel.at(x, y));
        }
        let height = bottoms.into_iter().max().unwrap_or(0);
        Drawing {
            width: width + MARGIN,
            height,
            parts,
        }
        .standalone(&self.title)
    }

    /// The places with their initial tokens, as an SVG to embed in the report.
    pub fn inline_marking(&self, width: usize) -> Element {
        self.marking_strip(width).inline("the initial marking")
    }

    fn marking_strip(&self, max_width: usize) -> Drawing {
        let mut strip = Drawing {
            width: 0,
            height: 0,
            parts: Vec::new(),
        };
        let mut x = 1;
        let mut y = 1;
        for (place, tokens) in &self.marking {
            let mut shape = place_shape(place, std::slice::from_ref(tokens));
            if x > 1 && x + shape.width > max_width {
                (x, y) = (1, strip.height + ROW_GAP);
            }
            (shape.x, shape.y) = (x, y);
            x += shape.width + ROW_GAP;
            strip.width = strip.width.max(x);
            strip.height = strip.height.max(shape.bottom().1 + 1);
            strip.parts.push(shape.draw(PLACE_RADIUS));
        }
        strip
    }
}

impl Operation {
    /// The operation's panel, as an SVG to embed in the report.
    pub fn inline(&self, coverage: impl Fn(ClassId) -> CaseCoverage) -> Element {
        self.panel(&coverage).inline(&self.signature)
    }

    fn panel(&self, coverage: &dyn Fn(ClassId) -> CaseCoverage) -> Drawing {
        let mut transitions: Vec<_> = self
            .transitions
            .iter()
            .map(|transition| {
                let class = match transition.class.map_or(CaseCoverage::NotShown, coverage) {
                    CaseCoverage::NotShown => "plain",
                    CaseCoverage::Seen => "seen",
                    CaseCoverage::Unseen => "unseen",
                };
                Shape::new(class, &transition.name, &transition.guards, GUARD_COLUMNS)
            })
            .collect();
        let rows = || self.transitions.iter().enumerate();
        let inputs: Vec<_> = rows()
            .flat_map(|(row, transition)| {
                transition
                    .inputs()
                    .map(move |(place, stroke)| (place, row, stroke))
            })
            .collect();
        let outputs: Vec<_> = rows()
            .flat_map(|(row, transition)| {
                transition
                    .puts
                    .iter()
                    .map(move |place| (place, row, Stroke::Arrow))
            })
            .collect();
        let ((mut sources, source_of), (mut targets, target_of)) =
            (places(&inputs), places(&outputs));

        let mut columns = [&mut sources, &mut transitions, &mut targets];
        let tallest = columns
            .iter()
            .map(|column| height_of(column))
            .max()
            .unwrap_or(0);
        // In a tall panel the arcs are steep, and need more width to be told apart.
        let arc_length = ARC_LENGTH.max(tallest / 4);
        let mut x = MARGIN;
        let top = MARGIN + LINE_HEIGHT + ROW_GAP;
        for column in columns.iter_mut().filter(|column| !column.is_empty()) {
            x += stack(column, x, top, tallest) + arc_length;
        }

        let mut parts = vec![title(&self.signature, MARGIN, MARGIN)];
        parts.extend(inputs.iter().map(|(place, row, stroke)| {
            curve(
                sources[source_of[place]].right(),
                transitions[*row].left(),
                *stroke,
                false,
            )
        }));
        parts.extend(outputs.iter().map(|(place, row, stroke)| {
            curve(
                transitions[*row].right(),
                targets[target_of[place]].left(),
                *stroke,
                false,
            )
        }));
        parts.extend(transitions.iter().map(|shape| shape.draw(0)));
        parts.extend(
            sources
                .iter()
                .chain(&targets)
                .map(|shape| shape.draw(PLACE_RADIUS)),
        );
        Drawing {
            width: x
                .saturating_sub(arc_length)
                .max(MARGIN + text_width(&self.signature))
                + MARGIN,
            height: top + tallest + MARGIN - ROW_GAP,
            parts,
        }
    }
}

/// A shape for each place of these arcs, and a map from the place to its shape's index. Places are
/// sorted by the mean row of their transitions, so that few arcs cross.
fn places<'a>(arcs: &[(&'a Place, usize, Stroke)]) -> (Vec<Shape>, BTreeMap<&'a Place, usize>) {
    let mut rows: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (place, row, _) in arcs {
        rows.entry(*place).or_default().push(*row);
    }
    let mut order: Vec<_> = rows.keys().copied().collect();
    order.sort_by_key(|place| 100 * rows[place].iter().sum::<usize>() / rows[place].len());
    let shapes = order.iter().map(|place| place_shape(place, &[])).collect();
    (shapes, order.into_iter().zip(0..).collect())
}

fn place_shape(place: &Place, details: &[String]) -> Shape {
    let class = match place.kind {
        PlaceKind::Plain => "place",
        PlaceKind::Handle => "handle",
        PlaceKind::State => "state",
    };
    Shape::new(class, &place.name, details, GUARD_COLUMNS)
}

fn height_of(column: &[Shape]) -> usize {
    column.iter().map(|shape| shape.height() + ROW_GAP).sum()
}

/// Spreads the shapes over `height`, all as wide as the widest, and gives that width.
fn stack(column: &mut [Shape], x: usize, top: usize, height: usize) -> usize {
    let slack = (height - height_of(column)) / column.len();
    let mut y = top + slack / 2;
    let width = column.iter().map(|shape| shape.width).max().unwrap_or(0);
    for shape in column {
        (shape.x, shape.y, shape.width) = (x, y, width);
        y += shape.height() + ROW_GAP + slack;
    }
    width
}

//! Lays a scenario out with time running down, and a lane for each task of the race.

use syncpetri_model::scenario::{MAX_TASKS, Task};

use super::graph::{Edge, Stroke};
use super::markup::{Element, element};
use super::scenario::ScenarioPicture;
use super::svg::{Drawing, LINE_HEIGHT, MARGIN, Shape, curve, text_width, title};

const TEXT_COLUMNS: usize = 44;
const LANE_GAP: usize = 56;
const ROW_GAP: usize = 22;

impl ScenarioPicture {
    pub fn svg(&self) -> Element {
        let shapes = self.events.iter().map(|event| {
            let class = if event.task == Task::MAIN {
                "plain"
            } else {
                "handle"
            };
            Shape::new(class, &event.text, event.allowed.as_slice(), TEXT_COLUMNS)
        });
        let mut shapes: Vec<_> = shapes.collect();
        let lane_width = shapes.iter().map(|shape| shape.width).max().unwrap_or(0);
        let lanes = self
            .events
            .iter()
            .map(|event| event.task.index())
            .fold(1, usize::max);
        let span = lanes * (lane_width + LANE_GAP) - LANE_GAP;

        // The y coordinate of each task's next event.
        let mut next_y = [2 * MARGIN + LINE_HEIGHT; MAX_TASKS + 1];
        for (shape, event) in shapes.iter_mut().zip(&self.events) {
            shape.width = lane_width;
            if event.task == Task::MAIN {
                let lowest = next_y.into_iter().max().unwrap_or(0);
                let after_race = if lowest > next_y[0] { ROW_GAP } else { 0 };
                (shape.x, shape.y) = (MARGIN + (span - lane_width) / 2, lowest + after_race);
                next_y.fill(shape.bottom().1 + ROW_GAP);
            } else {
                let lane = event.task.index();
                let after_fork = if next_y[lane] == next_y[0] {
                    ROW_GAP
                } else {
                    0
                };
                (shape.x, shape.y) = (
                    MARGIN + (lane - 1) * (lane_width + LANE_GAP),
                    next_y[lane] + after_fork,
                );
                next_y[lane] = shape.bottom().1 + ROW_GAP;
            }
        }

        let mut parts = vec![title(&self.title, MARGIN, MARGIN)];
        parts.extend(self.edges.iter().map(|edge| self.draw_edge(edge, &shapes)));
        parts.extend(shapes.iter().map(|shape| shape.draw(3)));
        let drawing = Drawing {
            width: span.max(text_width(&self.title)) + 2 * MARGIN,
            height: next_y.into_iter().max().unwrap_or(0),
            parts,
        };
        drawing.standalone(&self.title)
    }

    fn draw_edge(&self, &Edge { from, to, stroke }: &Edge, shapes: &[Shape]) -> Element {
        let lanes_apart = self.events[to]
            .task
            .index()
            .abs_diff(self.events[from].task.index());
        let from = &shapes[from];
        let to = &shapes[to];
        match stroke {
            Stroke::Arrow => curve(from.bottom(), to.top(), stroke, true),
            Stroke::Dashed if lanes_apart == 1 => curve(from.right(), to.left(), stroke, false),
            // The line crosses other lanes. Route it through the gap below the row, so that it does
            // not seem to end at one of their events.
            Stroke::Dashed => {
                let ((x1, y1), (x2, y2)) = (from.right(), to.left());
                let low = from.bottom().1 + ROW_GAP / 2;
                let inset = LANE_GAP / 2;
                let path = format!("M{x1} {y1}L{} {low}H{}L{x2} {y2}", x1 + inset, x2 - inset);
                element("path").class("dashed").set("d", path)
            }
        }
    }
}

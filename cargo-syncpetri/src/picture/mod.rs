//! Pictures of a net and of a scenario.
//!
//! `net` and `scenario` decide what is shown. `panels` and `lanes` lay that out as SVG, and `graph`
//! writes it for tools that do their own layout.

mod graph;
mod lanes;
mod markup;
mod net;
mod panels;
mod scenario;
mod svg;
mod transition;

pub use self::markup::{Element, element};
pub use self::net::{NetPicture, Operation, operation_name};
pub use self::panels::CaseCoverage;
pub use self::scenario::ScenarioPicture;
pub use self::svg::STYLE;

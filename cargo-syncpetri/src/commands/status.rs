//! `cargo syncpetri status`

use anyhow::Result;
use clap::Args;
use syncpetri_suite::GENERATE;

use crate::cache::{FileStatus, State, all_files};
use crate::exit::Exit;
use crate::project::{Selection, discover};
use crate::ui;

#[derive(Args)]
pub struct Status {
    /// Print the files as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: Selection,
}

impl Status {
    pub fn run(self) -> Result<Exit> {
        let files = all_files(&discover(&self.selection)?, &self.selection)?;
        let count = |state| files.iter().filter(|file| file.state == state).count();
        if self.json {
            ui::print_json(&files)?;
        } else {
            files.iter().for_each(|file| ui::print(line(file)));
            let states = [State::Fresh, State::Stale, State::Missing, State::Orphaned];
            ui::print(
                states
                    .map(|state| format!("{} {state}", count(state)))
                    .join(", "),
            );
        }
        if count(State::Stale) + count(State::Missing) > 0 {
            ui::status("Next", format_args!("run `{GENERATE}`"));
        }
        if count(State::Orphaned) > 0 {
            ui::status("Next", "run `cargo syncpetri prune`");
        }
        Ok(Exit::problems_if(count(State::Fresh) < files.len()))
    }
}

fn line(file: &FileStatus) -> String {
    let edited = if file.edited && file.author.as_deref() != Some("hand") {
        ", edited"
    } else {
        ""
    };
    let author = file
        .author
        .as_ref()
        .map(|author| format!(" (by {author}{edited})"));
    let reason = file.reason.as_ref().map(|reason| format!(": {reason}"));
    format!(
        "{:<9}{}{}{}",
        file.state,
        ui::short(&file.path),
        author.unwrap_or_default(),
        reason.unwrap_or_default()
    )
}

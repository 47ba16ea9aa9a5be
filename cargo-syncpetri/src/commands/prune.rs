//! `cargo syncpetri prune`

use std::fs;

use anyhow::{Context, Result};
use clap::Args;
use syncpetri_suite::{INDEX_FILE, cache_files};

use crate::cache::{self, Index, State, all_files};
use crate::exit::Exit;
use crate::project::{Selection, discover};
use crate::ui;

#[derive(Args)]
pub struct Prune {
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Remove orphans even if someone has edited or pinned them
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    selection: Selection,
}

impl Prune {
    pub fn run(self) -> Result<Exit> {
        let found = discover(&self.selection)?;
        let mut orphans = all_files(&found, &self.selection)?;
        orphans.retain(|file| file.state == State::Orphaned && file.name() != INDEX_FILE);
        let (kept, removed): (Vec<_>, Vec<_>) = orphans
            .into_iter()
            .partition(|file| file.protection().is_some() && !self.force);
        for file in &removed {
            if self.dry_run {
                ui::print(format_args!("would remove {}", ui::short(&file.path)));
                continue;
            }
            let folder = file.path.parent().context("a file is in a folder")?;
            cache::remove(folder, &file.name())?;
            if cache_files(folder)? == [INDEX_FILE]
                && (self.force || Index::open(folder)?.is_blank())
            {
                fs::remove_file(folder.join(INDEX_FILE))?;
                // This fails, as it should, if the folder holds other files.
                let _ = fs::remove_dir(folder);
            }
            ui::status("Removed", ui::short(&file.path));
        }
        for file in &kept {
            ui::warning(format_args!(
                "kept {}, since {}; move it to its suite's folder, or remove it with `--force`",
                ui::short(&file.path),
                file.protection().unwrap_or_default()
            ));
        }
        ui::status(
            "Finished",
            ui::counted(removed.len() + kept.len(), "orphan"),
        );
        Ok(Exit::problems_if(!kept.is_empty()))
    }
}

//! Prompts and replies as files, for an LLM that the command cannot reach.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{MAX_REPLY, Provider, Reply, Request};
use crate::cache::write_atomically;

const PROMPT_SUFFIX: &str = ".prompt.json";

pub struct Files {
    folder: PathBuf,
}

impl Files {
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
        }
    }

    /// Removes the prompt files that no longer need a reply: those whose name `is_open` rejects.
    pub fn retain_prompts(&self, is_open: impl Fn(&str) -> bool) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if entry
                .file_name()
                .to_string_lossy()
                .strip_suffix(PROMPT_SUFFIX)
                .is_some_and(|name| !is_open(name))
            {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// Moves a file to `answered/`, so that the folder shows only what is still to do.
    fn archive(&self, file: &Path, round: u32) -> std::io::Result<()> {
        let folder = self.folder.join("answered");
        let name = file.file_name().unwrap_or_default();
        fs::create_dir_all(&folder)?;
        fs::rename(
            file,
            folder.join(
                name.to_string_lossy()
                    .replacen('.', &format!(".{round}."), 1),
            ),
        )
    }
}

impl Provider for Files {
    fn ask(&mut self, request: &Request<'_>) -> Result<Option<Reply>> {
        let prompt = self.folder.join(format!("{}{PROMPT_SUFFIX}", request.name));
        let replies = ["rs", "md", "txt"]
            .map(|ending| self.folder.join(format!("{}.reply.{ending}", request.name)));
        let Some(reply) = replies.iter().find(|file| file.exists()) else {
            return write_atomically(&prompt, request.prompt).map(|()| None);
        };
        let take = || -> Result<String> {
            ensure!(
                reply.metadata()?.len() <= MAX_REPLY,
                "it is larger than {} MiB",
                MAX_REPLY >> 20
            );
            let text = fs::read_to_string(reply)?;
            self.archive(reply, request.round)?;
            let _ = self.archive(&prompt, request.round);
            Ok(text)
        };
        let text = take().with_context(|| format!("cannot read {}", reply.display()))?;
        Ok(Some(Reply {
            text,
            ..Reply::default()
        }))
    }
}

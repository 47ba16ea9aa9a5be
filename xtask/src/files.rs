//! File operations whose errors name the file, and which leave unchanged files alone so that cargo does too.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The files below a folder, by relative path.
pub type Tree = BTreeMap<PathBuf, Vec<u8>>;

pub fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
}

pub fn write(file: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    if fs::read(file).is_ok_and(|old| old == content.as_ref()) {
        return Ok(());
    }
    let folder = file.parent().map_or(Ok(()), fs::create_dir_all);
    folder
        .and_then(|()| fs::write(file, content))
        .with_context(|| format!("cannot write {}", file.display()))
}

/// A folder that does not exist has no files.
pub fn read_tree(root: &Path) -> Result<Tree> {
    let mut tree = Tree::new();
    let mut folders = Vec::from_iter(root.exists().then(|| root.to_owned()));
    while let Some(folder) = folders.pop() {
        let context = || format!("cannot read the files in {}", folder.display());
        for entry in fs::read_dir(&folder).with_context(context)? {
            let path = entry.with_context(context)?.path();
            if path.is_dir() {
                folders.push(path);
            } else {
                let content = fs::read(&path).with_context(context)?;
                tree.insert(path.strip_prefix(root)?.to_owned(), content);
            }
        }
    }
    Ok(tree)
}

/// Makes `to` hold exactly the files of `from`.
pub fn mirror(from: &Path, to: &Path) -> Result<()> {
    let tree = read_tree(from)?;
    for old in read_tree(to)?.keys().filter(|old| !tree.contains_key(*old)) {
        remove(&to.join(old))?;
    }
    tree.iter()
        .try_for_each(|(path, content)| write(&to.join(path), content))
}

/// Removes a file or a folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match path {
        _ if path.is_dir() => fs::remove_dir_all(path),
        _ if path.exists() => fs::remove_file(path),
        _ => Ok(()),
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}

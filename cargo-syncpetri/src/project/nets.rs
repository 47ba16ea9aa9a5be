//! The nets that a package can name without a path: the stock nets, and those in its `tests/`.

use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::TokenTree;
use syn::Item;

/// Each net of `syncpetri::nets`, with its parameters.
pub const STOCK_NETS: &[&str] = &[
    "barrier<PARTIES>",
    "blocking_bounded<CAP>",
    "blocking_unbounded",
    "broadcast<CAP>",
    "cancellation",
    "deque<LIFO>",
    "fair_mutex",
    "fair_rwlock",
    "managed_pool<MAX>",
    "map<KEYS>",
    "mpmc<CAP>",
    "mpsc<CAP>",
    "mpsc_cap1",
    "mutex",
    "notify",
    "once",
    "oneshot",
    "pool<MAX>",
    "queue<CAP>",
    "rendezvous",
    "rwlock",
    "semaphore<PERMITS>",
    "unbounded",
    "watch",
];

/// A net in a `petri_net!` below `tests/`.
pub struct LocalNet {
    pub name: String,
    /// Its path from the top of its file.
    pub path: String,
    pub file: PathBuf,
}

/// How many parameters the stock net of this name has, if there is one.
pub fn stock_parameters(name: &str) -> Option<usize> {
    let mut nets = STOCK_NETS.iter();
    let net = nets.find(|net| net.split('<').next() == Some(name))?;
    Some(net.matches(['<', ',']).count())
}

/// The nets in the files below `folder`. A file that does not parse has none.
pub fn local_nets(folder: &Path) -> Vec<LocalNet> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    let mut nets = Vec::new();
    for path in paths {
        if path.is_dir() && !path.is_symlink() {
            nets.extend(local_nets(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap_or_default();
            if text.contains("petri_net")
                && let Ok(file) = syn::parse_file(&text)
            {
                collect(&file.items, "", &path, &mut nets);
            }
        }
    }
    nets
}

fn collect(items: &[Item], prefix: &str, file: &Path, nets: &mut Vec<LocalNet>) {
    let is_petri_net = |path: &syn::Path| {
        path.segments
            .last()
            .is_some_and(|segment| segment.ident == "petri_net")
    };
    for item in items {
        match item {
            Item::Mod(syn::ItemMod {
                ident,
                content: Some((_, items)),
                ..
            }) => collect(items, &format!("{prefix}{ident}::"), file, nets),
            Item::Macro(item) if is_petri_net(&item.mac.path) => {
                let tokens: Vec<_> = item.mac.tokens.clone().into_iter().collect();
                for pair in tokens.windows(2) {
                    if let [TokenTree::Ident(keyword), TokenTree::Ident(name)] = pair
                        && keyword == "net"
                    {
                        nets.push(LocalNet {
                            name: name.to_string(),
                            path: format!("{prefix}{name}"),
                            file: file.to_owned(),
                        });
                    }
                }
            }
            _ => {}
        }
    }
}

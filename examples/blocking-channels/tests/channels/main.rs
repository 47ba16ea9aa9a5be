//! The stock nets for blocking channels, with adapters for each library.

mod crossbeam;
mod std_mpsc;

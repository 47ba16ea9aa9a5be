//! One stock net, with an adapter for each library.

mod async_channel;
mod flume;
mod plain;

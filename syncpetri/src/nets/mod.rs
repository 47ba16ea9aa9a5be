//! Stock nets. Each says what the docs of its libraries promise, and nothing of how they are written.

// Each net is a module of its own name, so the module around it needs another.
#[path = "barrier.rs"]
mod barrier_net;
mod blocking;
#[path = "broadcast.rs"]
mod broadcast_net;
#[path = "cancellation.rs"]
mod cancellation_net;
#[path = "deque.rs"]
mod deque_net;
#[path = "map.rs"]
mod map_net;
#[path = "mpmc.rs"]
mod mpmc_net;
#[path = "mpsc.rs"]
mod mpsc_net;
#[path = "mutex.rs"]
mod mutex_net;
#[path = "notify.rs"]
mod notify_net;
#[path = "once.rs"]
mod once_net;
#[path = "oneshot.rs"]
mod oneshot_net;
#[path = "pool.rs"]
mod pool_net;
#[path = "queue.rs"]
mod queue_net;
#[path = "rwlock.rs"]
mod rwlock_net;
#[path = "semaphore.rs"]
mod semaphore_net;
#[path = "unbounded.rs"]
mod unbounded_net;
#[path = "watch.rs"]
mod watch_net;

pub use self::barrier_net::barrier;
pub use self::blocking::{blocking_bounded, blocking_unbounded, rendezvous};
pub use self::broadcast_net::broadcast;
pub use self::cancellation_net::cancellation;
pub use self::deque_net::deque;
pub use self::map_net::map;
pub use self::mpmc_net::mpmc;
pub use self::mpsc_net::{mpsc, mpsc_cap1};
pub use self::mutex_net::{fair_mutex, mutex};
pub use self::notify_net::notify;
pub use self::once_net::once;
pub use self::oneshot_net::oneshot;
pub use self::pool_net::{managed_pool, pool};
pub use self::queue_net::queue;
pub use self::rwlock_net::{fair_rwlock, rwlock};
pub use self::semaphore_net::semaphore;
pub use self::unbounded_net::unbounded;
pub use self::watch_net::watch;

//! The interpreter holds handles that borrow, in a chain, and one that the net wrongly takes for `Send`.
//!
//! Each borrower reads its lender when it is dropped, so valgrind sees a wrong order of drops.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::task::Waker;
use std::thread::{self, ThreadId};

use crate::child;

/// Neither `Send` nor `Sync`.
pub struct Shelf {
    lent: Rc<Cell<usize>>,
    waiting: Rc<RefCell<Vec<Waker>>>,
    home: ThreadId,
}

pub struct Book<'a>(&'a Shelf);

pub struct Page<'a>(&'a Shelf);

pub struct Lock<'a>(&'a mut Shelf);

impl Shelf {
    fn count(&self, change: isize) -> usize {
        assert_eq!(self.home, thread::current().id());
        self.lent.set(self.lent.get().wrapping_add_signed(change));
        self.lent.get()
    }

    fn lend(&self) -> Book<'_> {
        self.count(1);
        Book(self)
    }
}

impl Drop for Book<'_> {
    fn drop(&mut self) {
        self.0.count(-1);
        self.0.waiting.take().into_iter().for_each(Waker::wake);
    }
}

impl Drop for Page<'_> {
    fn drop(&mut self) {
        self.0.count(0);
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        self.0.count(0);
    }
}

syncpetri::petri_net! {
    net lending {
        handle Shelf = 1;
        handle Book borrows Shelf;
        handle Page borrows Book;
        handle Lock borrows Shelf;

        clone share(Shelf);
        op lend(&Shelf) -> Book {}
        op open(&Book) -> Page {}
        op swap(Book) -> Book {}
        op lock(&mut Shelf) -> Lock {}
        async op wait_for_all(&Shelf) -> Book { when Book == 0; }
        probe lent(&Shelf) = Book;
    }
}

#[syncpetri::scenarios(model = lending, budget = 800)]
mod library {
    use std::future::poll_fn;
    use std::task::Poll;

    use super::{Book, Lock, Page, Shelf};

    fn new() -> Shelf {
        Shelf {
            lent: Default::default(),
            waiting: Default::default(),
            home: std::thread::current().id(),
        }
    }
    fn share(shelf: &Shelf) -> Shelf {
        Shelf {
            lent: shelf.lent.clone(),
            waiting: shelf.waiting.clone(),
            home: shelf.home,
        }
    }
    fn lend(shelf: &Shelf) -> Book<'_> {
        shelf.lend()
    }
    fn open<'a>(book: &'a Book<'_>) -> Page<'a> {
        Page(book.0)
    }
    fn swap(book: Book<'_>) -> Book<'_> {
        book.0.lend()
    }
    fn lock(shelf: &mut Shelf) -> Lock<'_> {
        Lock(shelf)
    }
    fn wait_for_all(shelf: &Shelf) -> impl Future<Output = Book<'_>> {
        poll_fn(|cx| {
            if shelf.count(0) == 0 {
                return Poll::Ready(shelf.lend());
            }
            shelf.waiting.borrow_mut().push(cx.waker().clone());
            Poll::Pending
        })
    }
    fn lent(shelf: &Shelf) -> usize {
        shelf.count(0)
    }
}

#[test]
fn looms_tasks_share_one_thread_too() {
    let test = child::tests("library::explore_1").env("SYNCPETRI_ENGINE", "loom");
    test.passes().says("observed 7 of 7 cases");
}

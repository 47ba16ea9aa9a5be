//! Pipes and sockets on the machine. Each socket is the test's own, on loopback.

#![allow(unsafe_code)]

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream, UdpSocket};
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::child;

fn connected() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    (client, listener.accept().unwrap().0)
}

#[syncpetri::test(budget = 300)]
fn each_execution_has_its_port_free_and_sees_real_addresses() {
    let listener = TcpListener::bind("0.0.0.0:4321").unwrap();
    assert_eq!(
        TcpListener::bind("127.0.0.1:4321").unwrap_err().kind(),
        ErrorKind::AddrInUse
    );
    let client = thread::spawn(|| TcpStream::connect("localhost:4321").unwrap());
    let ((server, seen), client) = (listener.accept().unwrap(), client.join().unwrap());
    assert_eq!(seen, client.local_addr().unwrap());
    assert_eq!(server.local_addr().unwrap().to_string(), "127.0.0.1:4321");
    assert_eq!(client.peer_addr().unwrap(), server.local_addr().unwrap());
    drop(listener);
    assert_eq!(
        TcpStream::connect("127.0.0.1:4321").unwrap_err().kind(),
        ErrorKind::ConnectionRefused
    );
}

#[syncpetri::test(budget = 20)]
fn a_large_write_waits_for_the_reader() {
    let (mut client, mut server) = connected();
    let writer = thread::spawn(move || {
        assert_eq!(client.write(&vec![7; 1 << 20]).unwrap(), 1 << 20);
        client.shutdown(Shutdown::Write).unwrap();
    });
    assert_eq!(io::copy(&mut server, &mut io::sink()).unwrap(), 1 << 20);
    writer.join().unwrap();
}

#[syncpetri::test]
fn a_read_times_out_on_the_virtual_clock() {
    let (mut client, _server) = connected();
    let (start, hour) = (Instant::now(), Duration::from_secs(3_600));
    client.set_read_timeout(Some(hour)).unwrap();
    assert_eq!(
        client.read(&mut [0]).unwrap_err().kind(),
        ErrorKind::WouldBlock
    );
    assert!(start.elapsed() >= hour);
}

#[syncpetri::test]
fn only_the_second_write_to_a_closed_peer_fails() {
    let (mut client, _) = connected();
    client.write_all(b"lost").unwrap();
    assert_eq!(
        client.write(b"too").unwrap_err().kind(),
        ErrorKind::BrokenPipe
    );
}

#[syncpetri::test(budget = 300)]
fn a_datagram_names_its_sender() {
    let [near, far] = [(); 2].map(|()| UdpSocket::bind("[::1]:0").unwrap());
    near.connect(far.local_addr().unwrap()).unwrap();
    let echo = thread::spawn(move || {
        let (length, sender) = far.recv_from(&mut [0; 9]).unwrap();
        far.send_to(&[length as u8], sender).unwrap();
    });
    near.send(b"four").unwrap();
    let mut answer = [0; 9];
    assert_eq!((near.recv(&mut answer).unwrap(), answer[0]), (1, 4));
    echo.join().unwrap();
}

#[syncpetri::test(budget = 100)]
fn a_unix_sockets_file_is_gone_for_the_next_execution() {
    let path = env::temp_dir().join(format!("syncpetri-socket-{}", std::process::id()));
    let listener = UnixListener::bind(&path).unwrap();
    let client = thread::spawn(move || UnixStream::connect(path).unwrap().write_all(b"x").unwrap());
    listener.accept().unwrap().0.read_exact(&mut [0]).unwrap();
    client.join().unwrap();
}

#[syncpetri::test]
#[should_panic(expected = "a short read")]
fn a_read_may_come_between_two_writes() {
    let (mut client, mut server) = connected();
    thread::spawn(move || [b"a", b"b"].map(|part| client.write(part).unwrap()));
    assert!(server.read(&mut [0; 2]).unwrap() == 2, "a short read");
}

#[syncpetri::test]
#[should_panic(expected = "a deadlock")]
fn a_read_that_nothing_can_end_is_a_deadlock() {
    let (mut reader, _writer) = io::pipe().unwrap();
    reader.read_exact(&mut [0]).unwrap();
}

/// The reader learns through one pipe, and the writer tells of its write through another or the same.
fn hand_over(uses_one_pipe: bool) {
    let data = &AtomicU64::new(0);
    let [(mut reader, mut early), (_other, mut late)] = [(); 2].map(|()| io::pipe().unwrap());
    thread::scope(|scope| {
        scope.spawn(|| {
            let (before, after) = if uses_one_pipe {
                (&mut late, &mut early)
            } else {
                (&mut early, &mut late)
            };
            before.write_all(b"!").unwrap();
            // SAFETY: each test says whether this races.
            unsafe { *data.as_ptr() = 1 };
            after.write_all(b"!").unwrap();
        });
        reader.read_exact(&mut [0]).unwrap();
        // SAFETY: as above.
        unsafe { *data.as_ptr() += 1 };
    });
}

#[syncpetri::test]
fn data_in_a_pipe_orders_memory() {
    hand_over(true);
}

#[syncpetri::test]
#[should_panic(expected = "a data race")]
fn data_in_another_pipe_does_not() {
    hand_over(false);
}

#[syncpetri::test(budget = 5)]
fn a_child_process_is_fed_by_another_thread() {
    let mut cat = Command::new("cat")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = cat.stdin.take().unwrap();
    thread::spawn(move || input.write_all(b"through").unwrap());
    assert_eq!(cat.wait_with_output().unwrap().stdout, b"through");
}

#[syncpetri::test]
fn a_timerfd_counts_virtual_time() {
    unsafe extern "C" {
        fn timerfd_create(clock: i32, flags: i32) -> i32;
        fn timerfd_settime(timer: i32, flags: i32, new: &[i64; 4], old: usize) -> i32;
        fn read(file: i32, count: &mut u64, bytes: usize) -> isize;
    }
    let (start, mut counts) = (Instant::now(), [0; 2]);
    // SAFETY: the setting is an interval of 10 s and a first expiry after 60 s, and each count has eight bytes.
    unsafe {
        let timer = timerfd_create(1, 0);
        timerfd_settime(timer, 0, &[10, 0, 60, 0], 0);
        read(timer, &mut counts[0], 8);
        thread::sleep(Duration::from_secs(35));
        read(timer, &mut counts[1], 8);
    }
    assert_eq!((counts, start.elapsed().as_secs()), ([1, 3], 95));
}

#[syncpetri::test]
#[ignore = "the next test gives it a server"]
fn needs_a_server() {
    TcpStream::connect(env::var("SERVER").unwrap()).unwrap();
}

#[test]
fn a_server_that_the_test_did_not_start_is_never_reached() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap().to_string();
    let test = child::tests("io::needs_a_server").and("--ignored");
    let output = test.env("SERVER", &address).fails();
    output.says("Inconclusive").says(&format!(
        "has not opened, {address} (at ./tests/runtime/io.rs:"
    ));
    server.set_nonblocking(true).unwrap();
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

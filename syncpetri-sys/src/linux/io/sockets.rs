//! Sockets that reach only each other.
//!
//! A test runs thousands of times, and must not do so to the world. So to the kernel each TCP or UDP
//! socket is a Unix one, and addresses and ports exist only here. Each execution then has all ports
//! free, and data arrives before the call that sends it returns. A Unix socket may reach only the
//! names that the execution has bound.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::slice;

use libc::{c_int, c_long, msghdr};

use super::addresses::{self, Name, loopback_like};
use super::error;
use super::table::{File, Kind, Table, table};
use super::transfers::{complete, without_blocking};
use crate::backend::{Backend, Io, IoChannel};
use crate::linux::kernel::real;

/// The fourth argument of each `socket` call that the machine makes. The kernel ignores it, and a
/// seccomp filter can tell those from the calls that the C library makes for itself.
pub const OWN_SOCKET: u32 = 0x5e7a_50c4;
/// Linux starts here too.
const FIRST_EPHEMERAL_PORT: u16 = 32_768;
const MAX_DATAGRAM: usize = 65_507;
/// The bits of a socket's type that are no flags.
const TYPE_BITS: c_int = 0xf;
/// All of these order memory through one channel, since their ends find each other only later.
const CONNECTED: IoChannel = IoChannel(0);
/// The options that mean the same on a Unix socket. The others are only kept, to be read back.
const REAL_OPTIONS: [c_int; 7] = [
    libc::SO_RCVTIMEO,
    libc::SO_SNDTIMEO,
    libc::SO_RCVBUF,
    libc::SO_SNDBUF,
    libc::SO_ERROR,
    libc::SO_TYPE,
    libc::SO_ACCEPTCONN,
];

/// A TCP or UDP socket.
#[derive(Clone)]
pub(super) struct Socket {
    is_stream: bool,
    /// Its port is 0 until it is bound.
    local: SocketAddr,
    peer: Option<SocketAddr>,
    /// Whether a write is to fail if the peer has gone. TCP learns of that only from a first write.
    knows_of_end: bool,
    /// By level and name.
    options: Vec<((c_int, c_int), Vec<u8>)>,
}

pub(super) fn create(backend: &dyn Backend, [domain, kind, ..]: [usize; 6]) -> c_long {
    let is_stream = kind as c_int & TYPE_BITS == libc::SOCK_STREAM;
    let is_usual = is_stream || kind as c_int & TYPE_BITS == libc::SOCK_DGRAM;
    let any: Option<IpAddr> = match domain as c_int {
        libc::AF_UNIX => None,
        libc::AF_INET if is_usual => Some(Ipv4Addr::UNSPECIFIED.into()),
        libc::AF_INET6 if is_usual => Some(Ipv6Addr::UNSPECIFIED.into()),
        _ => backend.unsupported("it opens a socket that is neither TCP, UDP nor Unix"),
    };
    // SAFETY: it touches no memory.
    let result = unsafe {
        real(
            libc::SYS_socket,
            &[libc::AF_UNIX as usize, kind, 0, OWN_SOCKET as usize],
        )
    };
    let mut table = table();
    let kind = any.map_or(Kind::Unix, |any| {
        let local = SocketAddr::new(any, 0);
        table.add(Socket {
            is_stream,
            local,
            peer: None,
            knows_of_end: false,
            options: Vec::new(),
        })
    });
    table.open_on(result, kind, CONNECTED)
}

/// That of the socket with this name.
pub(super) fn address_of(name: &Name) -> Option<SocketAddr> {
    let local = table().sockets.get(name.position()?)?.local;
    let ip = Some(local.ip()).filter(|ip| !ip.is_unspecified());
    Some(SocketAddr::new(
        ip.unwrap_or(loopback_like(local.ip())),
        local.port(),
    ))
}

pub(super) fn note_shutdown(file: File, how: c_int) {
    if let Kind::Internet(position) = file.kind {
        table().sockets[position].knows_of_end |= how != libc::SHUT_RD;
    }
}

fn is_local(address: SocketAddr) -> bool {
    address.ip().to_canonical().is_loopback() || address.ip().is_unspecified()
}

impl Table {
    fn add(&mut self, socket: Socket) -> Kind {
        self.sockets.push(socket);
        Kind::Internet(self.sockets.len() - 1)
    }

    /// The open socket that takes what is sent to this address.
    fn bound_to(&self, address: SocketAddr, is_stream: bool) -> Option<usize> {
        let ip = address.ip().to_canonical();
        (0..self.sockets.len()).find(|position| {
            let Socket { local, peer, .. } = self.sockets[*position];
            let takes_all = local.ip().is_unspecified() && (local.is_ipv6() || ip.is_ipv4());
            let has_ip = takes_all
                || local.ip() == ip
                || ip.is_unspecified() && local.is_ipv4() == ip.is_ipv4();
            (self.sockets[*position].is_stream, local.port()) == (is_stream, address.port())
                && has_ip
                && local.port() != 0
                && !(is_stream && peer.is_some())
                && self.find(Kind::Internet(*position)).is_some()
        })
    }

    fn bind(&mut self, file: File, position: usize, mut address: SocketAddr) -> c_long {
        if address.port() == 0 {
            let is_free = |port: &u16| {
                self.sockets
                    .iter()
                    .all(|socket| socket.local.port() != *port)
            };
            let ports =
                (FIRST_EPHEMERAL_PORT.saturating_add(position as u16)..=u16::MAX).find(is_free);
            address.set_port(ports.unwrap_or(0));
        }
        if address.port() == 0
            || self
                .bound_to(address, self.sockets[position].is_stream)
                .is_some()
        {
            return error(libc::EADDRINUSE);
        }
        let mut name = Name::of(position);
        // SAFETY: it reads that name.
        let result = unsafe {
            real(
                libc::SYS_bind,
                &[
                    file.descriptor as usize,
                    name.as_mut_ptr().addr(),
                    Name::ROOM as usize,
                ],
            )
        };
        if result == 0 {
            self.sockets[position].local = address;
        }
        result
    }

    /// Gives the socket a port, unless it has one.
    fn bind_any(&mut self, file: File, position: usize, is_connecting: bool) {
        let mut local = self.sockets[position].local;
        if is_connecting && local.ip().is_unspecified() {
            local.set_ip(loopback_like(local.ip()));
        }
        match local.port() {
            0 => _ = self.bind(file, position, local),
            _ => self.sockets[position].local = local,
        }
    }
}

/// A call that is about a socket's addresses or options. None if the kernel can answer it as it is.
pub(super) unsafe fn call(
    backend: &dyn Backend,
    file: File,
    number: c_long,
    args: [usize; 6],
) -> Option<c_long> {
    let [_, second, third, ..] = args;
    // SAFETY: the caller vouches for the arguments.
    unsafe {
        Some(match (number, file.kind) {
            (libc::SYS_accept | libc::SYS_accept4, _) => accept(backend, file, number, args),
            (libc::SYS_bind | libc::SYS_listen | libc::SYS_connect, _) => {
                backend.io(Io::Begin);
                let result = match file.kind {
                    Kind::Internet(position) => attach(backend, (file, position), number, args),
                    _ => attach_unix(backend, file, number, args),
                };
                backend.io(Io::Sent(file.channel));
                result
            }
            (libc::SYS_getsockname | libc::SYS_getpeername, Kind::Internet(position)) => {
                let Socket { local, peer, .. } = table().sockets[position];
                let address = if number == libc::SYS_getsockname {
                    Some(local)
                } else {
                    peer
                };
                address.map_or(error(libc::ENOTCONN), |address| {
                    addresses::write(Some(address), second, third as *mut u32);
                    0
                })
            }
            (_, Kind::Internet(position)) => return option(backend, position, number, args),
            _ => return None,
        })
    }
}

/// `bind`, `listen` or `connect`.
unsafe fn attach(
    backend: &dyn Backend,
    (file, position): (File, usize),
    number: c_long,
    [descriptor, start, length, ..]: [usize; 6],
) -> c_long {
    if number == libc::SYS_listen {
        table().bind_any(file, position, false);
        // SAFETY: it touches no memory. A Unix socket would refuse what TCP lets wait.
        return unsafe { real(number, &[descriptor, libc::SOMAXCONN as usize]) };
    }
    // SAFETY: the caller passes an address.
    let Some(mut address) = (unsafe { addresses::read(start, length as u32) }) else {
        return error(libc::EAFNOSUPPORT);
    };
    if !is_local(address) {
        backend.unsupported(&format!(
            "it uses the address {address}, which is not on loopback"
        ));
    }
    let mut table = table();
    if number == libc::SYS_bind {
        return table.bind(file, position, address);
    }
    if address.ip().is_unspecified() {
        address.set_ip(loopback_like(address.ip()));
    }
    if table.sockets[position].is_stream {
        let Some(listener) = table.bound_to(address, true) else {
            drop(table);
            backend.refused(address.to_string());
            return error(libc::ECONNREFUSED);
        };
        table.bind_any(file, position, true);
        let mut name = Name::of(listener);
        // SAFETY: it reads that name.
        let result = without_blocking(file, || unsafe {
            real(
                number,
                &[descriptor, name.as_mut_ptr().addr(), Name::ROOM as usize],
            )
        });
        if result != 0 {
            return result;
        }
    }
    table.bind_any(file, position, true);
    table.sockets[position].peer = Some(address);
    0
}

unsafe fn attach_unix(
    backend: &dyn Backend,
    file: File,
    number: c_long,
    args: [usize; 6],
) -> c_long {
    // SAFETY: the caller vouches for the arguments, which have an address unless the call is `listen`.
    unsafe {
        if number == libc::SYS_connect
            && let Err(refusal) = check_unix_name(backend, args[1], args[2] as u32)
        {
            return refusal;
        }
        let result = without_blocking(file, || real(number, &args));
        if number == libc::SYS_bind && result == 0 {
            table()
                .unix_names
                .push(addresses::read_unix(args[1], args[2] as u32));
        }
        result
    }
}

/// Refuses a name that the execution has not bound.
unsafe fn check_unix_name(backend: &dyn Backend, start: usize, length: u32) -> Result<(), c_long> {
    // SAFETY: the caller passes an address.
    let name = unsafe { addresses::read_unix(start, length) };
    if table().unix_names.contains(&name) {
        return Ok(());
    }
    backend.refused(name.escape_ascii().to_string());
    Err(error(if name.starts_with(&[0]) {
        libc::ECONNREFUSED
    } else {
        libc::ENOENT
    }))
}

unsafe fn accept(
    backend: &dyn Backend,
    file: File,
    number: c_long,
    mut args: [usize; 6],
) -> c_long {
    let [_, wanted, room, ..] = args;
    let (mut name, mut length) = (Name::EMPTY, Name::ROOM);
    if file.kind != Kind::Unix {
        (args[1], args[2]) = (
            name.as_mut_ptr().expose_provenance(),
            (&raw mut length).expose_provenance(),
        );
    }
    // SAFETY: the caller vouches for its arguments, and ours are locals.
    let call = || unsafe { real(number, &args) };
    let result = complete(backend, file, (libc::POLLIN, 0), || {
        without_blocking(file, call)
    });
    if result < 0 {
        return result;
    }
    let (peer, mut table) = (address_of(&name), table());
    let mut kind = Kind::Unix;
    if let Kind::Internet(listener) = file.kind {
        let asked_for = name
            .position()
            .and_then(|client| table.sockets[client].peer);
        let listener = table.sockets[listener].clone();
        kind = table.add(Socket {
            local: asked_for.unwrap_or(listener.local),
            peer,
            ..listener
        });
        // SAFETY: the caller passes null, or room for an address.
        unsafe { addresses::write(peer, wanted, room as *mut u32) };
    }
    table.open_on(result, kind, file.channel);
    drop(table);
    backend.io(Io::Received(file.channel));
    result
}

unsafe fn option(
    backend: &dyn Backend,
    position: usize,
    number: c_long,
    [_, level, name, value, length, _]: [usize; 6],
) -> Option<c_long> {
    let key = (level as c_int, name as c_int);
    if key.0 == libc::SOL_SOCKET && REAL_OPTIONS.contains(&key.1) {
        return None;
    }
    if number == libc::SYS_setsockopt {
        // SAFETY: the caller passes so many bytes.
        let bytes = unsafe { slice::from_raw_parts(value as *const u8, length as u32 as usize) };
        let resets =
            key == (libc::SOL_SOCKET, libc::SO_LINGER) && bytes == [1, 0, 0, 0, 0, 0, 0, 0];
        let joins = [
            (libc::IPPROTO_IP, libc::IP_ADD_MEMBERSHIP),
            (libc::IPPROTO_IPV6, libc::IPV6_ADD_MEMBERSHIP),
        ];
        if resets || joins.contains(&key) {
            backend.unsupported("it resets a TCP connection, or uses multicast");
        }
        table().sockets[position]
            .options
            .push((key, bytes.to_vec()));
        return Some(0);
    }
    let table = table();
    let set = table.sockets[position]
        .options
        .iter()
        .rfind(|(own, _)| *own == key);
    let default: &[u8] = match key {
        (libc::IPPROTO_IP, libc::IP_TTL) => &[64, 0, 0, 0],
        (libc::IPPROTO_IP, libc::IP_MULTICAST_LOOP | libc::IP_MULTICAST_TTL)
        | (libc::IPPROTO_IPV6, libc::IPV6_MULTICAST_LOOP) => &[1, 0, 0, 0],
        _ => &[],
    };
    let bytes = set.map_or(default, |(_, bytes)| bytes);
    // SAFETY: the caller passes room for as many bytes as its length says.
    let room =
        unsafe { slice::from_raw_parts_mut(value as *mut u8, *(length as *const u32) as usize) };
    room.fill(0);
    room.iter_mut()
        .zip(bytes)
        .for_each(|(to, from)| *to = *from);
    Some(0)
}

/// One attempt to send. `attempt` makes the real call, with the header that it is given.
pub(super) unsafe fn send(
    backend: &dyn Backend,
    file: File,
    (mut header, flags): (msghdr, c_int),
    attempt: impl Fn(&mut msghdr) -> c_long,
) -> c_long {
    let (start, room) = (header.msg_name.addr(), header.msg_namelen);
    let Kind::Internet(position) = file.kind else {
        // SAFETY: the caller passes null or an address.
        let checked = (start != 0).then(|| unsafe { check_unix_name(backend, start, room) });
        return checked
            .and_then(Result::err)
            .unwrap_or_else(|| attempt(&mut header));
    };
    if flags & libc::MSG_OOB != 0 {
        backend.unsupported("it sends urgent data");
    }
    // SAFETY: the caller passes so many buffers.
    let length: usize = (0..header.msg_iovlen)
        .map(|at| unsafe { (*header.msg_iov.add(at)).iov_len })
        .sum();
    let Socket {
        is_stream, peer, ..
    } = table().sockets[position];
    (header.msg_name, header.msg_namelen, header.msg_controllen) = (std::ptr::null_mut(), 0, 0);
    if is_stream {
        let result = attempt(&mut header);
        let is_news = result == error(libc::EPIPE)
            && !std::mem::replace(&mut table().sockets[position].knows_of_end, true);
        return if is_news { length as c_long } else { result };
    }
    // SAFETY: the caller passes null or an address.
    let Some(address) = unsafe { addresses::read(start, room) }.or(peer) else {
        return error(libc::EDESTADDRREQ);
    };
    if !is_local(address) {
        backend.unsupported(&format!("it sends to {address}, which is not on loopback"));
    }
    if length > MAX_DATAGRAM {
        return error(libc::EMSGSIZE);
    }
    table().bind_any(file, position, false);
    let receiver = table().bound_to(address, false);
    let Some(mut name) = receiver.map(Name::of) else {
        backend.refused(address.to_string());
        return length as c_long;
    };
    (header.msg_name, header.msg_namelen) = (name.as_mut_ptr().cast(), Name::ROOM);
    match attempt(&mut header) {
        result if result == error(libc::EAGAIN) => {
            backend.unsupported("it has more datagrams in flight than `net.unix.max_dgram_qlen`")
        }
        result => result,
    }
}

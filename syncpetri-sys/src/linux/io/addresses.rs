//! The addresses of sockets, as the kernel lays them out.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::OnceLock;
use std::time::SystemTime;
use std::{mem, ptr, slice};

use libc::{c_int, sa_family_t, sockaddr_in, sockaddr_in6, sockaddr_un};

const PATH_OFFSET: usize = mem::offset_of!(sockaddr_un, sun_path);

persistent! {
    /// Tells this process's names from those of any other.
    static PREFIX: OnceLock<u64> = OnceLock::new();
}

/// The name of the Unix socket that stands for one of an execution's TCP or UDP sockets. It is in no folder.
#[repr(C, packed)]
pub(super) struct Name {
    family: sa_family_t,
    /// Zero, which makes it abstract.
    first: u8,
    prefix: u64,
    /// One more than the socket's position.
    number: u32,
}

impl Name {
    pub(super) const ROOM: u32 = size_of::<Self>() as u32;
    pub(super) const EMPTY: Self = Self {
        family: libc::AF_UNIX as sa_family_t,
        first: 0,
        prefix: 0,
        number: 0,
    };

    /// That of the socket at this position.
    pub(super) fn of(position: usize) -> Self {
        let prefix = PREFIX.get_or_init(|| {
            let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            u64::from(std::process::id()) << 32 | u64::from(time.subsec_nanos())
        });
        Self {
            prefix: *prefix,
            number: position as u32 + 1,
            ..Self::EMPTY
        }
    }

    pub(super) fn position(&self) -> Option<usize> {
        (self.number as usize).checked_sub(1)
    }

    pub(super) fn as_mut_ptr(&mut self) -> *mut Self {
        self
    }
}

pub(super) fn loopback_like(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
    }
}

/// None unless it is an address of the internet.
///
/// # Safety
/// `start` must be null, or have `length` bytes.
pub(super) unsafe fn read(start: usize, length: u32) -> Option<SocketAddr> {
    let fits = |size: usize| start != 0 && length as usize >= size;
    // SAFETY: each is read only if it fits.
    unsafe {
        let family = fits(size_of::<sa_family_t>())
            .then(|| (start as *const sa_family_t).read_unaligned())?;
        match c_int::from(family) {
            libc::AF_INET if fits(size_of::<sockaddr_in>()) => {
                let address = (start as *const sockaddr_in).read_unaligned();
                Some(
                    (
                        address.sin_addr.s_addr.to_ne_bytes(),
                        u16::from_be(address.sin_port),
                    )
                        .into(),
                )
            }
            libc::AF_INET6 if fits(size_of::<sockaddr_in6>()) => {
                let address = (start as *const sockaddr_in6).read_unaligned();
                Some((address.sin6_addr.s6_addr, u16::from_be(address.sin6_port)).into())
            }
            _ => None,
        }
    }
}

/// The path of a Unix socket's address, or its abstract name with the zero before it.
///
/// # Safety
/// `start` must have `length` bytes.
pub(super) unsafe fn read_unix(start: usize, length: u32) -> Vec<u8> {
    let length = (length as usize).saturating_sub(PATH_OFFSET);
    // SAFETY: these are the last of those bytes.
    let bytes = unsafe { slice::from_raw_parts((start + PATH_OFFSET) as *const u8, length) };
    match bytes.iter().position(|byte| *byte == 0) {
        Some(end @ 1..) => bytes[..end].to_vec(),
        _ => bytes.to_vec(),
    }
}

/// Gives an address to a caller, as far as it has room.
///
/// # Safety
/// `start` must be null, or have as many bytes as `length` says.
pub(super) unsafe fn write(address: Option<SocketAddr>, start: usize, length: *mut u32) {
    // SAFETY: zeroes are a valid address of either kind, and the caller vouches for the room.
    unsafe {
        let (mut short, mut long): (sockaddr_in, sockaddr_in6) = mem::zeroed();
        let (source, size) = match address {
            Some(SocketAddr::V4(address)) => {
                (short.sin_family, short.sin_port) =
                    (libc::AF_INET as sa_family_t, address.port().to_be());
                short.sin_addr.s_addr = u32::from_ne_bytes(address.ip().octets());
                ((&raw const short).cast::<u8>(), size_of::<sockaddr_in>())
            }
            Some(SocketAddr::V6(address)) => {
                (long.sin6_family, long.sin6_port) =
                    (libc::AF_INET6 as sa_family_t, address.port().to_be());
                long.sin6_addr.s6_addr = address.ip().octets();
                ((&raw const long).cast(), size_of::<sockaddr_in6>())
            }
            None => (ptr::dangling(), 0),
        };
        if start != 0 {
            (start as *mut u8).copy_from(source, size.min(length.replace(size as u32) as usize));
        }
    }
}

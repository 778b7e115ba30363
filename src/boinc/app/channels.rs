//! The memory shared with the client: eight one-way channels, each a flag and a C string.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const CHANNEL_BYTES: usize = 1024;

/// The whole shared memory. It is all atomics because another process writes to it.
pub type Memory = [[AtomicU8; CHANNEL_BYTES]; 8];

/// The channels that the app uses.
#[derive(Clone, Copy)]
pub struct Channels {
    /// Suspend, resume, quit and abort, from the client.
    pub orders: Channel,
    /// The address of the live page, to the client.
    pub graphics: Channel,
    /// The client's sign of life.
    pub heartbeat: Channel,
    /// Time and progress, to the client.
    pub status: Channel,
}

impl Channels {
    pub fn new(memory: &'static Memory) -> Self {
        let [orders, graphics, heartbeat, status] = [0, 3, 4, 5].map(|index| {
            let [unread, text @ ..] = &memory[index];
            Channel { unread, text }
        });
        Self { orders, graphics, heartbeat, status }
    }
}

/// The sender fills the text and then raises the flag. The receiver copies it and then lowers it.
#[derive(Clone, Copy)]
pub struct Channel {
    unread: &'static AtomicU8,
    text: &'static [AtomicU8; CHANNEL_BYTES - 1],
}

impl Channel {
    pub fn has_unread(self) -> bool {
        self.unread.load(Acquire) != 0
    }

    pub fn receive(self) -> Option<String> {
        self.has_unread().then(|| {
            let bytes = self.text.iter().map(|byte| byte.load(Relaxed));
            let message = bytes.take_while(|&byte| byte != 0).map(char::from).collect();
            self.unread.store(0, Release);
            message
        })
    }

    /// Sends a message, in place of any that is unread.
    pub fn send(self, message: &str) {
        let bytes = message.bytes().take(self.text.len() - 1).chain([0]);
        for (place, byte) in self.text.iter().zip(bytes) {
            place.store(byte, Relaxed);
        }
        self.unread.store(1, Release);
    }
}

#[cfg(test)]
impl Channels {
    /// Channels that only this process sees.
    pub fn private() -> Self {
        Self::new(Box::leak(Box::new([const { [const { AtomicU8::new(0) }; _] }; _])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_received_once_and_cut_to_fit() {
        let channel = Channels::private().status;
        channel.send(&"x".repeat(2000));
        assert_eq!(channel.receive().unwrap().len(), 1022);
        channel.send("<quit/>");
        assert_eq!(channel.receive().as_deref(), Some("<quit/>"));
        assert_eq!(channel.receive(), None);
    }
}

//! As much of HTTP as one page needs, for this computer alone.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::ops::Range;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

/// A task takes the first of these ports that is free, and so most often that of the task before it.
/// A page that is left open then goes on with the next task. They follow the client's own, 31416.
const USUAL_PORTS: Range<u16> = 31420..31484;
/// A browser opens up to six connections to a host, and may leave them idle.
const MOST_CONNECTIONS: usize = 16;
/// The longest wait for a part of a request, or for room to answer it.
const PATIENCE: Duration = Duration::from_secs(10);
/// A request's head carries the cookies of every other program on this computer.
const MOST_HEAD_BYTES: u64 = 64 << 10;

/// Starts a thread that answers with `page`, and gives the URL. The thread sleeps until someone connects.
pub fn serve(page: impl Fn() -> String + Send + Sync + 'static) -> io::Result<String> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let listener =
        USUAL_PORTS.into_iter().find_map(|port| bind(port).ok()).map_or_else(|| bind(0), Ok)?;
    let port = listener.local_addr()?.port();
    let page = Arc::new(page);
    thread::Builder::new().name("graphics".into()).spawn(move || {
        for stream in listener.incoming() {
            match stream {
                // Each connection's thread holds one reference to the page.
                Ok(stream) if Arc::strong_count(&page) <= MOST_CONNECTIONS => {
                    let page = Arc::clone(&page);
                    _ = thread::Builder::new().spawn(move || answer(&stream, port, &*page));
                }
                Ok(_) => {}
                // The process may have run out of files, and would then fail again at once.
                Err(_) => thread::sleep(Duration::from_secs(1)),
            }
        }
    })?;
    Ok(format!("http://127.0.0.1:{port}/"))
}

fn answer(mut stream: &TcpStream, port: u16, page: &dyn Fn() -> String) -> io::Result<()> {
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let lines = BufReader::new(stream.take(MOST_HEAD_BYTES)).split(b'\n');
    let lines = lines.map(|line| Ok(String::from_utf8_lossy(&line?).trim_end().to_owned()));
    let head: Vec<_> = lines
        .take_while(|line| !line.as_ref().is_ok_and(String::is_empty))
        .collect::<io::Result<_>>()?;
    let (status, body) = match refusal(&head, port) {
        Some(status) => (status, status.to_owned()),
        None => ("200 OK", page()),
    };
    let reply = format!(
        "HTTP/1.1 {status}\r\nAllow: GET\r\nContent-Type: text/html; charset=utf-8\r\n\
         Content-Length: {}\r\nCache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n\
         X-Frame-Options: DENY\r\nConnection: close\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(reply.as_bytes())
}

/// The status for a request that does not get the page.
///
/// A web site can make its own name lead to 127.0.0.1, and its scripts could then read the page. Such
/// a request still has the site's name as its `Host`.
fn refusal(head: &[String], port: u16) -> Option<&'static str> {
    let headers = head.iter().skip(1).filter_map(|line| line.split_once(':'));
    let hosts = headers.filter(|(name, _)| name.eq_ignore_ascii_case("host"));
    let hosts = Vec::from_iter(hosts.map(|(_, host)| host.trim().to_ascii_lowercase()));
    let is_ours = ["127.0.0.1", "localhost"].iter().any(|name| hosts == [format!("{name}:{port}")]);
    let words = Vec::from_iter(head.first().into_iter().flat_map(|line| line.split(' ')));
    match words[..] {
        [_, _, _] if !is_ours => Some("403 Forbidden"),
        ["GET", "/", _] => None,
        ["GET", _, _] => Some("404 Not Found"),
        [_, _, _] => Some("405 Method Not Allowed"),
        _ => Some("400 Bad Request"),
    }
}

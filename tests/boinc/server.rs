//! As much of a project's server as a client needs to upload and report, on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, OnceLock};

use crate::support::inside;

pub struct Server {
    pub port: u16,
    /// The uploaded file.
    pub upload: OnceLock<Vec<u8>>,
    /// The `<result>` of the scheduler request that reported the task.
    pub report: OnceLock<String>,
}

impl Server {
    pub fn start() -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let server = Arc::new(Self { port, upload: OnceLock::new(), report: OnceLock::new() });
        let serving = Arc::clone(&server);
        std::thread::spawn(move || {
            // A client that is killed leaves a request unfinished.
            listener.incoming().flatten().for_each(|stream| _ = serving.serve(&stream));
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }

    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut request = BufReader::new(stream);
        let mut length = 0;
        let lines = (&mut request).lines().map_while(Result::ok);
        for line in lines.take_while(|line| !line.is_empty()) {
            match line.to_lowercase().split_once(": ") {
                Some(("content-length", bytes)) => length = bytes.parse().unwrap(),
                Some(("expect", _)) => stream.write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?,
                _ => {}
            }
        }
        let mut body = vec![0; length];
        request.read_exact(&mut body)?;
        let reply = self.reply(&body);
        let head =
            format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}", reply.len());
        write!(stream, "{head}\r\n\r\n{reply}")
    }

    fn reply(&self, bytes: &[u8]) -> String {
        let body = &*String::from_utf8_lossy(bytes);
        if body.contains("<data_server_request>") {
            if let Some(start) = memchr::memmem::find(bytes, b"<data>\n") {
                _ = self.upload.set(bytes[start + "<data>\n".len()..].into());
            }
            "<data_server_reply>\n<status>0</status>\n<file_size>0</file_size>\n</data_server_reply>\n"
                .into()
        } else if body.contains("<scheduler_request>") {
            let report =
                inside(body, "result").inspect(|&report| _ = self.report.set(report.into()));
            let ack = report.map_or("", |_| "<result_ack>\n<name>wu1_0</name>\n</result_ack>\n");
            format!(
                "<scheduler_reply>\n<project_name>test</project_name>\n{ack}</scheduler_reply>\n"
            )
        } else {
            format!("<scheduler>{}cgi</scheduler>\n", self.url())
        }
    }
}

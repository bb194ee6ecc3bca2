//! A BOINC project on loopback, with one task.

use crate::element;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Default)]
pub struct Received {
    is_sent: bool,
    pub upload: String,
    /// What the client said of the finished task.
    pub report: Option<String>,
}

pub struct Project {
    pub url: String,
    unit: String,
    pub received: Mutex<Received>,
}

impl Project {
    pub fn serve(unit: String) -> Arc<Project> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let project = Arc::new(Project { url, unit, received: Mutex::default() });
        let served = project.clone();
        std::thread::spawn(move || {
            listener.incoming().for_each(|stream| served.answer(stream.unwrap()))
        });
        project
    }

    fn answer(&self, mut stream: TcpStream) {
        let mut reader = BufReader::new(&stream);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        let length =
            head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
        let mut body = String::new();
        reader.take(length.unwrap_or(0)).read_to_string(&mut body).unwrap();
        let reply = match head.first().and_then(|line| line.split(' ').nth(1)) {
            Some("/scheduler") => self.schedule(&body),
            Some("/wu.dat") => self.unit.clone(),
            Some("/upload") => {
                let data = body.split_once("<data>\n").map_or("", |(_, data)| data);
                self.received.lock().unwrap().upload = data.into();
                "<data_server_reply>\n<status>0</status>\n<file_size>0</file_size>\n</data_server_reply>\n".into()
            }
            _ => format!("<html><!-- <scheduler>{}scheduler</scheduler> --></html>\n", self.url),
        };
        _ = write!(
            stream,
            "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{reply}",
            reply.len()
        );
    }

    fn schedule(&self, request: &str) -> String {
        let (url, mut received) = (&self.url, self.received.lock().unwrap());
        let content = if let Some(report) = element(request, "result") {
            received.report = Some(report.into());
            "<result_ack><name>wu_0</name></result_ack>".into()
        } else if std::mem::replace(&mut received.is_sent, true) {
            String::new()
        } else {
            include_str!("task.xml")
                .replace("URL/", url)
                .replace("BYTES", &self.unit.len().to_string())
        };
        format!(
            "<scheduler_reply>\n<scheduler_version>720</scheduler_version>\n<master_url>{url}</master_url>\n\
             <project_name>Test</project_name>\n<hostid>1</hostid>\n{content}\n</scheduler_reply>\n"
        )
    }
}

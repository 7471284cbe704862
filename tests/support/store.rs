//! As much of S3 as an archive uses, in memory, with faults that a test chooses.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

/// A request, as in `PUT` and `/bucket/key?partNumber=1`. What it returns is sent in place of the answer.
type Fault = dyn Fn(&str, &str) -> Option<u16> + Send + Sync;

#[derive(Default)]
pub struct Contents {
    /// By key.
    pub objects: BTreeMap<String, Vec<u8>>,
    /// The uploads in parts that are neither whole nor aborted, by their number.
    pub uploads: BTreeMap<usize, Vec<u8>>,
    pub uploads_begun: usize,
}

pub struct Store {
    pub endpoint: String,
    pub contents: Arc<Mutex<Contents>>,
}

struct Request {
    method: String,
    target: String,
    headers: BTreeMap<String, String>,
    body: Vec<u8>,
}

impl Request {
    fn read(link: &mut impl BufRead) -> Option<Request> {
        let head = Vec::from_iter(
            link.lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty()),
        );
        let mut words = head.first()?.split(' ').map(String::from);
        let header = |line: &String| {
            line.split_once(": ")
                .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        };
        let headers = BTreeMap::from_iter(head.iter().filter_map(header));
        let mut body = vec![
            0;
            headers
                .get("content-length")
                .map_or(0, |length| length.parse().unwrap())
        ];
        Read::read_exact(link, &mut body).ok()?;
        Some(Request {
            method: words.next()?,
            target: words.next()?,
            headers,
            body,
        })
    }

    fn parameter(&self, name: &str) -> Option<String> {
        let mut pairs = self
            .target
            .split_once('?')?
            .1
            .split('&')
            .map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        pairs
            .find(|&(other, _)| other == name)
            .map(|(_, value)| value.replace("%2F", "/"))
    }
}

impl Contents {
    fn list(&self, prefix: &str) -> String {
        let mut text = String::new();
        for (key, object) in self
            .objects
            .iter()
            .filter(|(key, _)| key.starts_with(prefix))
        {
            text += &match key[prefix.len()..].split_once('/') {
                Some((folder, _)) => {
                    format!("<CommonPrefixes><Prefix>{prefix}{folder}/</Prefix></CommonPrefixes>")
                }
                None => format!(
                    "<Contents><Key>{key}</Key><Size>{}</Size><LastModified>2020-01-01T00:00:00Z</LastModified></Contents>",
                    object.len()
                ),
            };
        }
        format!("<ListBucketResult>{text}</ListBucketResult>")
    }

    /// The status, any further header, and the body.
    fn answer(&mut self, request: Request) -> (u16, String, Vec<u8>) {
        let path = request.target.split('?').next().unwrap();
        let key = path.splitn(3, '/').nth(2).unwrap_or_default().to_owned();
        let upload = request
            .parameter("uploadId")
            .map(|number| number.parse::<usize>().unwrap());
        let mut body = String::new();
        match (request.method.as_str(), upload) {
            ("GET", _) if key.is_empty() => body = self.list(&request.parameter("prefix").unwrap()),
            ("GET", _) => {
                let Some(object) = self.objects.get(&key) else {
                    return (404, String::new(), Vec::new());
                };
                let (first, last) = request.headers["range"]
                    .trim_start_matches("bytes=")
                    .split_once('-')
                    .unwrap();
                let range = format!("content-range: bytes {first}-{last}/{}\r\n", object.len());
                return (
                    206,
                    range,
                    object[first.parse().unwrap()..=last.parse().unwrap()].to_vec(),
                );
            }
            ("PUT", None) => _ = self.objects.insert(key, request.body),
            ("PUT", Some(upload)) => self.uploads.get_mut(&upload).unwrap().extend(request.body),
            ("POST", None) => {
                self.uploads_begun += 1;
                self.uploads.insert(self.uploads_begun, Vec::new());
                body = format!(
                    "<InitiateMultipartUploadResult><UploadId>{}</UploadId></InitiateMultipartUploadResult>",
                    self.uploads_begun
                );
            }
            ("POST", Some(upload)) => {
                self.objects
                    .insert(key, self.uploads.remove(&upload).unwrap());
                body =
                    "<CompleteMultipartUploadResult><ETag>1</ETag></CompleteMultipartUploadResult>"
                        .into();
            }
            (_, None) => _ = self.objects.remove(&key),
            (_, Some(upload)) => _ = self.uploads.remove(&upload),
        }
        (200, String::new(), body.into())
    }
}

fn serve(mut link: TcpStream, contents: &Mutex<Contents>, fault: &Fault) -> Option<()> {
    let request = Request::read(&mut BufReader::new(&link))?;
    let (status, header, body) = match fault(&request.method, &request.target) {
        Some(status) => (status, String::new(), Vec::new()),
        None => contents.lock().unwrap().answer(request),
    };
    let head = format!(
        "HTTP/1.1 {status} X\r\n{header}etag: 1\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    link.write_all(&[head.as_bytes(), &body].concat()).ok()
}

impl Store {
    pub fn start(fault: impl Fn(&str, &str) -> Option<u16> + Send + Sync + 'static) -> Store {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let store = Store {
            endpoint: format!("http://{}", listener.local_addr().unwrap()),
            contents: Arc::default(),
        };
        let shared = Arc::new((store.contents.clone(), fault));
        thread::spawn(move || {
            for link in listener.incoming().map_while(Result::ok) {
                let shared = shared.clone();
                thread::spawn(move || serve(link, &shared.0, &shared.1));
            }
        });
        store
    }

    pub fn keys(&self) -> Vec<String> {
        self.contents
            .lock()
            .unwrap()
            .objects
            .keys()
            .cloned()
            .collect()
    }
}

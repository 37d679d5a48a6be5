//! What HTTP adds to a check of five steps: `cargo run --release -p plangate-server --example check_latency`.

use std::error::Error;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use plangate::Gate;
use plangate::check::{Document, Source};
use plangate_server::{Role, Server, Settings, Tokens};

const ROUNDS: usize = 5000;
const PLAN: &str = r#"[
  {"id": "files", "tool": "fs.list", "parameters": {"path": "notes"}},
  {"id": "notes", "tool": "fs.read", "parameters": {"path": "notes/week.txt"}},
  {"id": "state", "tool": "shell.run", "parameters": {"command": "git status --short"}},
  {"tool": "fs.write", "parameters": {"path": "report.md", "content": "{{notes.result.content}}"}},
  {"tool": "fs.write", "parameters": {"path": "state.txt", "content": "{{state.result.stdout}}"}}]"#;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let gate = Gate::builder().cwd(folder.path()).default_store().build()?;
    let token = Tokens::open(gate.store()?)?.create("bench", Role::Agent)?;
    let settings = Settings { address: "127.0.0.1:0".parse()?, ..Settings::default() };
    let (checker, server) = (gate.connect()?, Server::bind(gate, settings)?);
    let mut connection = BufReader::new(TcpStream::connect(server.url().replace("http://", ""))?);
    connection.get_ref().set_nodelay(true)?;
    std::thread::spawn(|| server.run());

    let head = format!("Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: {}", PLAN.len());
    let request = format!("POST /api/check HTTP/1.1\r\n{head}\r\n\r\n{PLAN}");
    let (mut direct, mut served) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let started = Instant::now();
        assert!(checker.check(&Document::read(Source::new("plan", PLAN))?.plan, None)?.valid);
        direct.push(started.elapsed());

        let started = Instant::now();
        connection.get_mut().write_all(request.as_bytes())?;
        assert!(body(&mut connection)?.contains(r#""valid":true"#));
        served.push(started.elapsed());
    }
    let (direct, served) = (median(direct), median(served));
    println!("in-process {direct} µs, over HTTP {served} µs, added {} µs", served.saturating_sub(direct));
    Ok(())
}

fn body(connection: &mut BufReader<TcpStream>) -> Result<String, Box<dyn Error>> {
    let (mut head, mut body) = (String::new(), String::new());
    while connection.read_line(&mut head)? > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).ok_or("no length")?;
    connection.take(length.parse()?).read_to_string(&mut body)?;
    Ok(body)
}

fn median(mut times: Vec<Duration>) -> u128 {
    times.sort_unstable();
    times[times.len() / 2].as_micros()
}

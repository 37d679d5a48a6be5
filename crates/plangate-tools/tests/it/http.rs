use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use axum::extract::Path;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::routing::any;
use axum::{Json, Router};
use plangate_tools::{MAX_RESULT_BYTES, Outcome, UrlGuard};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

async fn echo(method: Method, headers: HeaderMap, body: String) -> Json<Value> {
    let headers: BTreeMap<_, _> =
        headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap())).collect();
    Json(json!({"method": method.as_str(), "headers": headers, "body": body}))
}

/// `/reply/STATUS` answers with the status, and with the `Location` and `Retry-After` it is asked for.
async fn site() -> String {
    let reply = |Path(status): Path<u16>, asked: HeaderMap| async move {
        let given = ["location", "retry-after"].into_iter().filter_map(|name| {
            Some((axum::http::HeaderName::from_static(name), asked.get(format!("reply-{name}"))?.clone()))
        });
        (StatusCode::from_u16(status).unwrap(), HeaderMap::from_iter(given), "as asked")
    };
    let router = Router::new()
        .route("/echo", any(echo))
        .route("/reply/{status}", any(reply))
        .route("/hang", any(std::future::pending::<()>))
        .route("/large", any(async || vec![b'x'; MAX_RESULT_BYTES + 1]));
    serve(router).await
}

/// A server that reads one request, writes `reply` and hangs up.
async fn raw(reply: &'static str) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await.unwrap();
        assert!(stream.read(&mut [0; 4096]).await.unwrap() > 0);
        stream.write_all(reply.as_bytes()).await.unwrap();
    });
    url
}

async fn fetch(parameters: Value) -> Outcome {
    Bench::new().await.call("http.request", parameters).await
}

async fn redirect(site: &str, method: &str, status: u16, location: &str) -> Outcome {
    let headers = json!({"reply-location": location, "Authorization": "a", "X-Api-Key": "b", "Accept": "c"});
    fetch(json!({"method": method, "url": format!("{site}/reply/{status}"), "headers": headers, "body": "b"}))
        .await
}

#[tokio::test]
async fn a_request_carries_its_parameters_and_key() {
    let url = site().await + "/echo";
    let headers = json!({"X-Count": 2, "Content-Length": 1});
    let result =
        done(fetch(json!({"method": "post", "url": url, "headers": headers, "json": {"a": 1}})).await);
    assert_eq!(
        (&result["status"], &result["headers"]["content-type"]),
        (&json!(200), &json!("application/json"))
    );
    let seen = &result["json"];
    assert_eq!(result["body"], seen.to_string());
    assert_eq!((&seen["method"], &seen["body"]), (&json!("POST"), &json!(r#"{"a":1}"#)));
    for (name, value) in
        [("x-count", "2"), ("idempotency-key", "key-1"), ("content-type", "application/json")]
    {
        assert_eq!(seen["headers"][name], value);
    }
    let result = done(fetch(json!({"url": url, "headers": {"Idempotency-Key": "own"}})).await);
    assert_eq!(
        (&result["json"]["method"], &result["json"]["headers"]["idempotency-key"]),
        (&json!("GET"), &json!("own"))
    );
}

#[tokio::test]
async fn a_4xx_fails_and_a_5xx_is_unknown() {
    let site = site().await;
    let reply = |status, wait: String| {
        fetch(json!({"url": format!("{site}/reply/{status}"), "headers": {"reply-retry-after": wait}}))
    };
    let failure = failed(reply(429, "7".into()).await, "429 Too Many Requests: as asked");
    assert_eq!((failure.left, failure.retry_after), (true, Some(Duration::from_secs(7))));
    let result = failure.result.unwrap();
    assert_eq!((&result["status"], &result["json"]), (&json!(429), &Value::Null));

    let later = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    let Outcome::Unknown { result, retry_after, .. } = reply(503, later).await else { panic!() };
    assert_eq!(result.unwrap()["status"], 503);
    assert!((3000..=3600).contains(&retry_after.unwrap().as_secs()));
}

#[tokio::test]
async fn a_request_that_was_not_sent_never_left() {
    let (url, (_socket, closed)) = (site().await + "/echo", closed_port());
    for (parameters, saying) in [
        (json!({"method": "POST", "url": format!("{closed}/?token=hush")}), "cannot connect"),
        (json!({"url": url.replace("http:", "ftp:")}), "must start with http"),
        (json!({"url": "hush"}), "not valid"),
        (json!({"url": url, "method": "GE T"}), "`method`"),
        (json!({"url": url, "headers": {"X-Note": "hush\r\nX-Other: 1"}}), "X-Note"),
        (json!({"url": url, "json": 1, "body": "1"}), "not both"),
    ] {
        let failure = failed(fetch(parameters).await, saying);
        assert!(!failure.left && !failure.error.contains("hush"), "{failure:?}");
    }
}

#[tokio::test]
async fn an_answer_that_is_lost_late_or_too_large_is_unknown() {
    let site = site().await;
    unknown(fetch(json!({"url": raw("").await})).await, "was lost");
    unknown(fetch(json!({"url": raw("rubbish\r\n\r\n").await})).await, "was lost");
    unknown(
        fetch(json!({"url": raw("HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nhalf").await})).await,
        "cut off",
    );
    unknown(fetch(json!({"url": format!("{site}/large")})).await, "16 MiB");
    let late =
        Bench::new().await.call_within(SHORT, "http.request", json!({"url": format!("{site}/hang")})).await;
    unknown(late, "timed out");
}

#[tokio::test]
async fn credentials_follow_a_redirect_only_within_their_origin() {
    let (first, second) = (site().await, site().await);
    for (location, kept) in [("/echo".into(), true), (format!("{second}/echo"), false)] {
        let result = done(redirect(&first, "GET", 302, &location).await);
        let headers = result["json"]["headers"].as_object().unwrap();
        assert_eq!((headers.contains_key("authorization"), headers.contains_key("x-api-key")), (kept, kept));
        assert_eq!(headers["accept"], "c");
    }
}

#[tokio::test]
async fn a_redirect_never_repeats_an_effect() {
    let (site, (_socket, closed)) = (site().await, closed_port());
    for (status, method, body) in [(302, "GET", ""), (303, "GET", ""), (307, "POST", "b"), (308, "POST", "b")]
    {
        let seen = &done(redirect(&site, "POST", status, "/echo").await)["json"];
        assert_eq!((&seen["method"], &seen["body"]), (&json!(method), &json!(body)));
    }
    failed(redirect(&site, "POST", 301, "/echo").await, "does not follow");
    unknown(redirect(&site, "DELETE", 302, "/echo").await, "does not follow");
    unknown(redirect(&site, "POST", 303, &closed).await, "was taken");
    unknown(redirect(&site, "POST", 303, "/reply/404").await, "404");
    assert!(failed(redirect(&site, "POST", 307, &closed).await, "cannot connect").left);
    failed(redirect(&site, "GET", 302, "/reply/302").await, "more than 10 redirects");
}

#[tokio::test]
async fn the_guard_is_asked_about_every_hop() {
    let hits = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&hits);
    let counting = any(async move || counter.fetch_add(1, Ordering::SeqCst).to_string());
    let forbidden = serve(Router::new().route("/forbidden", counting)).await + "/forbidden";
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&asked);
    let guard: UrlGuard = Arc::new(move |url, address| {
        log.lock().unwrap().push(format!("{} {}", url.host_str().unwrap(), address.unwrap()));
        if url.path() == "/forbidden" || address.unwrap().is_ipv6() {
            Err("by policy".into())
        } else {
            Ok(())
        }
    });
    let bench = Bench::new().await;
    let start = site().await.replace("127.0.0.1", "localhost") + "/reply/302";
    for (url, left) in [(&forbidden, false), (&start, true)] {
        let parameters = json!({"url": url, "headers": {"reply-location": forbidden}});
        let outcome = bench.toolbox.call(request("http.request", &parameters, &guard)).await;
        assert_eq!(failed(outcome, "was refused: by policy").left, left);
    }
    assert!(asked.lock().unwrap().contains(&"localhost 127.0.0.1".into()));
    assert_eq!(hits.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn the_guard_is_asked_about_the_host_header() {
    let guard: UrlGuard =
        Arc::new(|url, _| if url.host_str() == Some("b.example") { Err("by policy".into()) } else { Ok(()) });
    let (bench, url) = (Bench::new().await, site().await + "/echo");
    let send = async |headers| {
        bench.toolbox.call(request("http.request", &json!({"url": url, "headers": headers}), &guard)).await
    };
    assert_eq!(done(send(json!({"Host": "a.example:81"})).await)["json"]["headers"]["host"], "a.example:81");
    for headers in [json!({"HOST": "B.example:81"}), json!({"Host": "a.example", "host": "b.example"})] {
        assert!(!failed(send(headers).await, "by policy").left);
    }
    failed(send(json!({"Host": "b.example@a.example"})).await, "must be a host");
}

#[tokio::test]
async fn a_secret_follows_a_redirect_only_within_its_origin() {
    let (first, other) = (site().await, site().await + "/echo");
    let send = |location: &str, body: &str| {
        let headers = json!({"reply-location": location, "User-Agent": SECRET});
        fetch(
            json!({"method": "POST", "url": format!("{first}/reply/307"), "headers": headers, "body": body}),
        )
    };
    assert_eq!(done(send("/echo", SECRET).await)["json"]["body"], SECRET);
    failed(send(&other, SECRET).await, "the body holds a secret");
    let seen = done(send(&other, "plain").await)["json"].take();
    assert!(seen["body"] == "plain" && seen["headers"]["user-agent"] != SECRET);
}

#[tokio::test]
async fn a_proxy_in_the_environment_is_not_used() {
    if child_folder().is_some() {
        done(fetch(json!({"url": site().await + "/echo"})).await);
        return;
    }
    let (_socket, proxy) = closed_port();
    let mut child = as_child(&std::env::temp_dir());
    child.envs(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, &proxy)));
    assert!(child.env_remove("no_proxy").env_remove("NO_PROXY").status().unwrap().success());
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs openssl"]
async fn https_needs_a_trusted_certificate() {
    use std::process::{Command, Stdio};
    use tokio::io::AsyncBufReadExt;

    if let Some(folder) = child_folder() {
        let url = std::fs::read_to_string(folder.join("url")).unwrap();
        return assert_eq!(done(fetch(json!({"url": url})).await)["status"], 200);
    }
    let bench = Bench::new().await;
    let create = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    assert!(
        Command::new("openssl")
            .args(create.split(' '))
            .current_dir(&bench.cwd)
            .output()
            .unwrap()
            .status
            .success()
    );
    let mut server = tokio::process::Command::new("openssl");
    server.args("s_server -www -accept 127.0.0.1:0 -key key -cert cert".split(' ')).current_dir(&bench.cwd);
    let mut server = server.stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    let mut lines = tokio::io::BufReader::new(server.stdout.take().unwrap()).lines();
    let url = loop {
        if let Some(address) = lines.next_line().await.unwrap().unwrap().strip_prefix("ACCEPT ") {
            break format!("https://{address}");
        }
    };
    assert!(!failed(fetch(json!({"url": url})).await, "certificate").left);
    bench.write("url", url);
    assert!(as_child(&bench.cwd).env("SSL_CERT_FILE", bench.cwd.join("cert")).status().unwrap().success());
}

//! Accepts connections up to a limit, so that the process does not run out of file descriptors.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::Router;
use axum::serve::Listener;
use http_body_util::BodyExt;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::impatient::Impatient;
use crate::Limits;

/// How long a connection must have been idle before a new connection may evict it.
const HEAD_START: Duration = Duration::from_millis(250);

#[derive(Default)]
struct Connections {
    open: Mutex<HashMap<u64, Arc<Activity>>>,
    one_closed: Notify,
}

struct Activity {
    /// When the connection became idle. `None` from a request's headers until the end of its response.
    idle_since: Mutex<Option<Instant>>,
    evicted: CancellationToken,
}

/// A guard that marks a connection as busy until it is dropped.
struct Busy(Arc<Activity>);

/// Accepts connections until `closing` is cancelled, and then waits for the requests in flight.
pub(super) async fn serve(
    mut listener: TcpListener,
    routes: Router,
    limits: Limits,
    closing: CancellationToken,
) {
    let (tasks, mut http) = (TaskTracker::new(), http1::Builder::new());
    let connections = Arc::new(Connections::default());
    http.timer(TokioTimer::new()).header_read_timeout(limits.idle);
    for number in 0.. {
        let accepted = async {
            let (stream, _) = Listener::accept(&mut listener).await;
            connections.make_room(limits.connections).await;
            stream
        };
        let Some(stream) = closing.run_until_cancelled(accepted).await else { break };
        let _ = stream.set_nodelay(true);
        let activity = connections.add(number);
        let (evicted, routes) = (activity.evicted.clone(), TowerToHyperService::new(routes.clone()));
        let answer = service_fn(move |request| {
            let (busy, response) = (Busy::new(&activity), routes.call(request));
            async move { response.await.map(|response| response.map(|body| body.map_err(busy.held_by_body()))) }
        });
        let connection = http.serve_connection(TokioIo::new(Impatient::new(stream, limits.transfer)), answer);
        let (closing, connections) = (closing.clone(), Arc::clone(&connections));
        tasks.spawn(async move {
            let _place = Place { connections, number };
            let served = async {
                let mut connection = pin!(connection);
                if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
                    connection.as_mut().graceful_shutdown();
                    let _ = connection.await;
                }
            };
            evicted.run_until_cancelled(served).await;
        });
    }
    drop(listener);
    tasks.close();
    tasks.wait().await;
}

impl Connections {
    /// Waits until fewer than `limit` connections are open, evicting the longest-idle one. Busy ones are never evicted.
    async fn make_room(&self, limit: usize) {
        loop {
            let one_closed = self.one_closed.notified();
            {
                let open = lock(&self.open);
                if open.len() < limit {
                    return;
                }
                let idle =
                    open.values().filter_map(|activity| Some(((*lock(&activity.idle_since))?, activity)));
                let oldest =
                    idle.min_by_key(|(since, _)| *since).filter(|(since, _)| since.elapsed() >= HEAD_START);
                oldest.iter().for_each(|(_, activity)| activity.evicted.cancel());
            }
            let _ = tokio::time::timeout(HEAD_START / 5, one_closed).await;
        }
    }

    fn add(&self, number: u64) -> Arc<Activity> {
        let activity =
            Arc::new(Activity { idle_since: Mutex::new(Some(Instant::now())), evicted: Default::default() });
        lock(&self.open).insert(number, Arc::clone(&activity));
        activity
    }
}

/// A guard that removes a connection from the open set, even if its task panics.
struct Place {
    connections: Arc<Connections>,
    number: u64,
}

impl Drop for Place {
    fn drop(&mut self) {
        lock(&self.connections.open).remove(&self.number);
        self.connections.one_closed.notify_waiters();
    }
}

impl Busy {
    fn new(activity: &Arc<Activity>) -> Self {
        *lock(&activity.idle_since) = None;
        Self(Arc::clone(activity))
    }

    /// Returns an identity function that owns `self`. Passing it to a body's `map_err` keeps the connection busy until
    /// the body is dropped.
    fn held_by_body<E>(self) -> impl FnMut(E) -> E {
        move |error| {
            let _held = &self;
            error
        }
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        *lock(&self.0.idle_since) = Some(Instant::now());
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

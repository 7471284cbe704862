//! Threads and tasks that end the daemon if they fail, since a view that is no longer fed would pass for current.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};
use tokio::sync::mpsc;

/// Where failures are reported.
#[derive(Clone)]
pub struct Supervisor(mpsc::UnboundedSender<anyhow::Error>);

/// Reports a panic of the task that holds it.
struct Sentry(Supervisor, &'static str);

impl Drop for Sentry {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = self.0.0.send(anyhow!("a task of the {} failed", self.1));
        }
    }
}

impl Supervisor {
    pub fn new() -> (Supervisor, mpsc::UnboundedReceiver<anyhow::Error>) {
        let (failures, failed) = mpsc::unbounded_channel();
        (Supervisor(failures), failed)
    }

    /// A plain thread, since none may hold up the exit.
    pub fn spawn_thread(
        &self,
        name: &'static str,
        work: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let failures = self.0.clone();
        let run = move || {
            let outcome = catch_unwind(AssertUnwindSafe(work))
                .unwrap_or_else(|_| Err(anyhow!("the {name} thread failed")));
            outcome.err().map(|error| failures.send(error))
        };
        Ok(std::thread::Builder::new()
            .name(name.into())
            .spawn(run)
            .map(drop)?)
    }

    /// A task of the present runtime, which would otherwise swallow its panic.
    pub fn spawn_task(&self, name: &'static str, work: impl Future<Output = ()> + Send + 'static) {
        let supervisor = self.clone();
        tokio::spawn(async move {
            let _sentry = Sentry(supervisor, name);
            work.await;
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_task_that_panics_is_reported_and_one_that_ends_is_not() {
        let (supervisor, mut failed) = Supervisor::new();
        supervisor.spawn_task("calm", async {});
        supervisor.spawn_task("feeds", async {
            tokio::task::yield_now().await;
            panic!("on purpose");
        });
        drop(supervisor);
        assert_eq!(
            failed.recv().await.unwrap().to_string(),
            "a task of the feeds failed"
        );
        assert!(failed.recv().await.is_none());
    }
}

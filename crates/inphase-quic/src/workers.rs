//! The threads that write, encrypt and send a large round of datagrams while the game's thread waits.
//!
//! A process has one pool, whatever its number of servers. It starts with the first round that is large enough, and ends
//! with the last server that has used it. It is not rayon's global pool, where packets would queue behind a game's jobs.

use std::num::NonZeroUsize;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rayon_core::{ThreadPool, ThreadPoolBuilder};

static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
static POOL: Mutex<Weak<Pool>> = Mutex::new(Weak::new());

/// Dropping rayon's pool only tells its threads to end. An engine may unload this library next, so they are waited for.
struct Pool {
    rayon: ThreadPool,
    /// After `rayon`, so that it is dropped second.
    _threads: JoinOnDrop,
}

struct JoinOnDrop(Vec<JoinHandle<()>>);

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        self.0.drain(..).for_each(|thread| drop(thread.join()));
    }
}

/// One server's use of the pool.
pub(crate) struct Workers {
    limit: Option<NonZeroUsize>,
    pool: Option<Arc<Pool>>,
}

impl Workers {
    /// With no limit, there is one for each core.
    pub fn new(limit: Option<NonZeroUsize>) -> Self {
        Self { limit, pool: None }
    }

    /// Does every job, and returns when all are done. Meanwhile this thread calls `meanwhile`, about every `interval`.
    pub fn run<T: Send>(
        &mut self,
        jobs: Vec<T>,
        work: impl Fn(T) + Sync,
        interval: Duration,
        mut meanwhile: impl FnMut(),
    ) {
        if jobs.is_empty() {
            return;
        }
        let count = self.limit.map_or(*CORES, usize::from).min(jobs.len());
        let Some(pool) = (count > 1).then(|| self.pool()).flatten() else {
            for job in jobs {
                work(job);
                meanwhile();
            }
            return;
        };
        let jobs = Mutex::new(jobs.into_iter());
        let next_job = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
        let (work, (busy, finished)) = (&work, mpsc::channel::<()>());
        pool.in_place_scope(|scope| {
            for busy in std::iter::repeat_n(busy, count) {
                scope.spawn(move |_| {
                    std::iter::from_fn(next_job).for_each(work);
                    drop(busy);
                });
            }
            while finished.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                meanwhile();
            }
        });
    }

    fn pool(&mut self) -> Option<&ThreadPool> {
        if self.pool.is_none() {
            let mut shared = POOL.lock().unwrap_or_else(PoisonError::into_inner);
            self.pool = shared.upgrade().or_else(start_pool);
            match &self.pool {
                Some(pool) => *shared = Arc::downgrade(pool),
                None => self.limit = Some(NonZeroUsize::MIN),
            }
        }
        self.pool.as_ref().map(|pool| &pool.rayon)
    }
}

fn start_pool() -> Option<Arc<Pool>> {
    let mut threads = JoinOnDrop(Vec::new());
    let builder = ThreadPoolBuilder::new().num_threads(*CORES).spawn_handler(|worker| {
        threads.0.push(thread::Builder::new().name("inphase-worker".into()).spawn(|| worker.run())?);
        Ok(())
    });
    let rayon = builder
        .build()
        .inspect_err(|problem| tracing::warn!(%problem, "the server will use one core"))
        .ok()?;
    Some(Arc::new(Pool { rayon, _threads: threads }))
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// Each job's number, and whether this thread did it.
    fn run(workers: &mut Workers, jobs: u32) -> Vec<(u32, bool)> {
        let (done, caller) = (Mutex::new(Vec::new()), thread::current().id());
        let work = |job| done.lock().unwrap().push((job, thread::current().id() == caller));
        workers.run((0..jobs).collect(), work, Duration::MAX, || {});
        let mut done = done.into_inner().unwrap();
        done.sort_unstable();
        done
    }

    #[test]
    fn servers_share_one_pool_and_take_it_only_for_several_jobs_and_workers() {
        let [mut alone, mut first, mut second] =
            [1, 2, 3].map(|count| Workers::new(NonZeroUsize::new(count)));
        assert_eq!(run(&mut alone, 2), [(0, true), (1, true)]);
        assert_eq!(run(&mut first, 1), [(0, true)]);
        assert!(alone.pool.is_none() && first.pool.is_none());
        for workers in [&mut first, &mut second] {
            assert_eq!(run(workers, 50), (0..50).map(|job| (job, false)).collect::<Vec<_>>());
        }
        assert!(Arc::ptr_eq(&first.pool.unwrap(), &second.pool.unwrap()));
    }

    #[test]
    fn no_thread_outlives_its_pool() {
        thread_local!(static HELD: Cell<Option<Arc<()>>> = const { Cell::new(None) });
        let (pool, witness) = (start_pool().unwrap(), Arc::new(()));
        pool.rayon.broadcast(|_| HELD.set(Some(witness.clone())));
        assert_eq!(Arc::strong_count(&witness), 1 + *CORES);
        drop(pool);
        assert_eq!(Arc::strong_count(&witness), 1);
    }
}

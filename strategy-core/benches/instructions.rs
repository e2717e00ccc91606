//! Counts instructions with callgrind. Growth is judged by them, since time also grows when data outgrows the caches.

use std::process::Command;

const ARGUMENT: &str = "--counted";

/// Whether [`of_each_call`] started this process, which should then make its calls of [`counted`] and end.
pub fn are_being_counted() -> bool {
    std::env::args().any(|argument| argument == ARGUMENT)
}

#[inline(never)]
pub fn counted(work: &mut dyn FnMut()) {
    work();
    // callgrind would not see the end of a tail call.
    std::hint::black_box(());
}

/// Runs this program again, and returns the instructions of each call of [`counted`] there.
pub fn of_each_call() -> Vec<f64> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("count").display().to_string();
    let mut callgrind = Command::new("valgrind");
    callgrind.args(["--quiet", "--tool=callgrind", &format!("--callgrind-out-file={file}")]);
    callgrind.args(["--zero-before", "--dump-after"].map(|option| format!("{option}={}::counted", module_path!())));
    callgrind.arg(std::env::current_exe().unwrap()).arg(ARGUMENT);
    assert!(callgrind.status().expect("valgrind must be installed").success());

    let profiles = (1..).map_while(|call| std::fs::read_to_string(format!("{file}.{call}")).ok());
    profiles
        .map(|profile| profile.lines().find_map(|line| line.strip_prefix("totals: ")?.parse().ok()).unwrap())
        .collect()
}

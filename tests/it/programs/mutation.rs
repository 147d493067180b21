//! Damaged programs get an answer, never a crash or a changed meaning.

use super::{outcome, session};

const SOURCES: [&str; 7] = [
    include_str!("../../programs/language/types.ts"),
    include_str!("../../programs/language/semicolons.ts"),
    include_str!("../../programs/language/enums.ts"),
    include_str!("../../programs/language/classes.ts"),
    include_str!("../../programs/language/text.ts"),
    include_str!("../../programs/forms/imports.ts"),
    include_str!("../../programs/forms/fenced-main.ts"),
];
const PIECES: &str = "( ) [ ] { } < > ` ``` ${ ' \" / \\ ! ? : ; , . ... => = @ # \n \r \u{2028} \u{feff} \0 é 🙂 as async \
                      await export default import declare enum type main tools return";

fn mutate(random: &mut fastrand::Rng, source: &str) -> String {
    let pieces: Vec<_> = PIECES.split(' ').collect();
    let mut text = source.to_owned();
    for _ in 0..random.usize(1..3) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let end = text.ceil_char_boundary((start + random.usize(..12)).min(text.len()));
        match random.u8(..4) {
            0 => text.replace_range(start..end, ""),
            1 => text.replace_range(start..end, random.choice(&pieces).unwrap()),
            2 => text.insert_str(start, &format!(" {} ", random.choice(&pieces).unwrap())),
            _ => text.insert_str(start, &text.clone()[start..end]),
        }
    }
    text
}

#[tokio::test]
async fn mutated_programs_never_break_the_parser() {
    let session = session();
    let mut random = fastrand::Rng::with_seed(5);
    let mut accepted = 0;
    for source in SOURCES.iter().cycle().take(1400) {
        let program = mutate(&mut random, source);
        let step = session.check(&program).await;
        assert!(["ok", "syntax", "preflight"].contains(&&*outcome(&step)), "{program}\n{}", step.output);
        // What a caught panic is reported as.
        assert!(!step.output.contains("could not be"), "{program}\n{}", step.output);
        accepted += usize::from(step.ok);
    }
    assert!(accepted > 100, "only {accepted} programs got past the parser");
}

#[tokio::test]
async fn cutting_types_out_agrees_with_compiling_them() {
    let session = session();
    let mut random = fastrand::Rng::with_seed(6);
    let mut compared = 0;
    for source in SOURCES[..2].iter().cycle().take(600) {
        let program = mutate(&mut random, source);
        // A namespace sends the whole program through SWC's transform.
        let compiled = session.run(&format!("namespace Empty {{}}\n{program}")).await;
        // SWC drops a decorator that is on no class, where QuickJS refuses it.
        if compiled.ok && !program.contains('@') {
            let cut = session.run(&program).await;
            assert_eq!(cut.output, compiled.output, "{program}");
            compared += 1;
        }
    }
    assert!(compared > 30, "only {compared} programs ran");
}

//! A comparison as rescmpv5 prints it, which benchmark scripts parse.

use std::fmt::{self, Display, Formatter};

use super::comparison::{Comparison, MOST_LISTED, Matched, Verdict};
use crate::sah::signal::Kind;

/// The table is shown for strongly similar results too if Q is no higher than this.
const TABLE_UP_TO_Q: f64 = 99.0;

/// The alternate form, `{:#}`, always has the table.
impl Display for Comparison<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let verdict = self.verdict();
        let strong = verdict == Verdict::StronglySimilar;
        if f.alternate() || !strong || self.q().is_none_or(|q| q <= TABLE_UP_TO_Q) {
            self.table(f)?;
        }
        if strong {
            return write!(f, "Result      : {verdict},  Q= {}", self.q_text());
        }
        for (side, number) in [(0, 1), (1, 2)] {
            let unmatched = self.unmatched(side).take(MOST_LISTED);
            let lines: String = unmatched.map(|entry| format!(" {}", entry.line)).collect();
            if !lines.is_empty() {
                writeln!(f, "Unmatched signal(s) in R{number} at line(s){lines}")?;
            }
        }
        if self.worst().is_some() {
            writeln!(f, "For R1:R2 matched signals only, Q= {}", self.q_text())?;
        }
        write!(f, "Result      : {verdict}.")
    }
}

/// Q to four significant digits.
pub fn q_text(q: f64) -> String {
    match q {
        99.995.. => format!("{q:.1}%"),
        9.9995.. => format!("{q:.2}%"),
        _ => format!("{q:.3}%"),
    }
}

impl Comparison<'_> {
    fn q_text(&self) -> String {
        self.q().map_or("????".into(), q_text)
    }

    fn table(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(
            f,
            "{:16}------------- R1:R2 ------------     ------------- R2:R1 ------------",
            ""
        )?;
        writeln!(
            f,
            "{:16}Exact  Super  Tight  Good    Bad     Exact  Super  Tight  Good    Bad",
            ""
        )?;
        let has_autocorr =
            self.sides.iter().flatten().any(|signal| signal.entry.signal.kind() == Kind::Autocorr);
        for best in [false, true] {
            for kind in Kind::ALL.into_iter().filter(|&kind| has_autocorr || kind != Kind::Autocorr)
            {
                let label = format!("{}{}", if best { "Best " } else { "" }, kind.title());
                let counts = self.counts(|signal| {
                    (signal.entry.best, signal.entry.signal.kind()) == (best, kind)
                });
                row(f, &label, counts)?;
            }
        }
        row(f, "", [["----"; 5]; 2])?;
        row(f, "", self.counts(|_| true))?;
        writeln!(f)
    }

    /// Exact, Super, Tight, Good and Bad, for each side. The first four are cumulative.
    fn counts(&self, chosen: impl Fn(&Matched) -> bool) -> [[usize; 5]; 2] {
        self.sides.each_ref().map(|side| {
            let within = |error| {
                side.iter().filter(|signal| chosen(signal) && signal.class_error <= error).count()
            };
            let good = within(f64::MAX);
            [within(0.0), within(1e-4), within(1e-3), good, within(f64::INFINITY) - good]
        })
    }
}

fn row<T: Display>(f: &mut Formatter, label: &str, sides: [[T; 5]; 2]) -> fmt::Result {
    let [left, right] = sides.map(|cells| cells.map(|cell| format!("{cell:>7}")).concat());
    writeln!(f, "{label:>13}{left}  {right}")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flavor {
    MySql,
    MariaDb,
}

impl Flavor {
    /// It tells 'acme' from 'ACME', 'acmé' and 'acme ', as the usual ones do not.
    pub fn exact_collation(self) -> &'static str {
        if self == Self::MariaDb { "utf8mb4_nopad_bin" } else { "utf8mb4_0900_bin" }
    }
}

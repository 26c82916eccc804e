//! Reads figures from what a benchmark printed.

#[derive(Debug, PartialEq)]
pub struct Reading {
    pub case: String,
    pub value: f64,
    pub unit: String,
    /// The microseconds that a cache line took between the two CPUs, if that is known.
    pub distance: Option<f64>,
    /// How the floor moved the data.
    pub way: Option<String>,
}

impl Reading {
    /// A time, taken at an unknown distance.
    pub fn microseconds(case: &str, value: f64) -> Self {
        Self {
            case: case.into(),
            value,
            unit: "us".into(),
            distance: None,
            way: None,
        }
    }
}

/// Our benchmarks print a name, a value, a unit, and perhaps a distance and a way, separated by
/// tabs.
pub fn of_benchmark(output: &str) -> Vec<Reading> {
    output.lines().filter_map(reading).collect()
}

fn reading(line: &str) -> Option<Reading> {
    let mut fields = line.split('\t');
    Some(Reading {
        case: fields.next()?.into(),
        value: fields.next()?.parse().ok()?,
        unit: fields.next()?.into(),
        distance: fields
            .next()
            .and_then(|it| it.parse().ok())
            .filter(|&it| it > 0.0),
        way: fields.next().map(String::from),
    })
}

/// Intel's benchmarks print a table each. The time taken is the slowest rank's, where they say.
pub fn of_imb(output: &str) -> Vec<Reading> {
    output
        .split("# Benchmarking ")
        .skip(1)
        .filter_map(imb_table)
        .flatten()
        .collect()
}

fn imb_table(table: &str) -> Option<Vec<Reading>> {
    let name = table.split_whitespace().next()?;
    let mut lines = table.lines().skip_while(|line| !line.contains("#bytes"));
    let mut headings = lines.next()?.split_whitespace();
    let column =
        headings.position(|it| matches!(it, "t[usec]" | "t_max[usec]" | "t_ovrl[usec]"))?;
    let row = |line: &str| {
        let fields: Vec<_> = line.split_whitespace().collect();
        let bytes: usize = fields.first()?.parse().ok()?;
        let value = fields.get(column)?.parse().ok()?;
        Some(Reading::microseconds(&format!("{name} {bytes}"), value))
    };
    Some(lines.map_while(row).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chatter_is_passed_over() {
        let readings = of_benchmark("a warning\npingpong 8\t0.5\tus\n");
        assert_eq!(readings, [Reading::microseconds("pingpong 8", 0.5)]);
    }

    #[test]
    fn the_floor_names_its_way() {
        let readings = of_benchmark("bcast 8\t1\tus\t0\tsleep board\n");
        assert_eq!(readings[0].way.as_deref(), Some("sleep board"));
    }

    #[test]
    fn a_distance_of_zero_is_unknown() {
        let readings = of_benchmark("near\t1\tus\t0.06\nunknown\t1\tus\t0\n");
        assert!(readings.iter().map(|it| it.distance).eq([Some(0.06), None]));
    }

    #[test]
    fn imb_gives_the_slowest_rank() {
        let output = "# Benchmarking Bcast \n#---\n #bytes #repetitions t_min[usec] t_max[usec]\n\
                      8 1000 0.10 0.30\n\n# All processes entering MPI_Finalize\n";
        assert_eq!(of_imb(output), [Reading::microseconds("Bcast 8", 0.3)]);
    }
}

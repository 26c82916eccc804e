//! Results as SVG plots, on logarithmic axes.

use std::ops::Range;

use super::entrant::Entrant;

use super::results::Results;

const WIDTH: f64 = 760.0;
const ACROSS: Range<f64> = 120.0..WIDTH - 30.0;
const TOP: f64 = 50.0;

/// In the order of [`Entrant::ALL`], and distinct to the colour-blind.
const COLOURS: [&str; 6] = [
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#777777", "#56b4e9",
];

/// The groups whose ping-pong cases together span the message sizes over shared memory.
const SIZE_GROUPS: [&str; 4] = ["latency", "medium", "bandwidth", "huge"];

/// A row for each group, with a dot for each case, a diamond at the mean and a bar at the target.
pub fn ratios(all: &[Results]) -> Option<String> {
    const ROW: f64 = 26.0;
    let rows: Vec<_> = all.iter().filter_map(|it| Some((it, it.mean()?))).collect();
    let values = rows.iter().flat_map(|(results, _)| results.ratios());
    let targets = rows
        .iter()
        .filter_map(|(results, _)| results.group.goal.ratio());
    let axis = Axis::spanning(values.chain(targets).chain([1.0]), 2.0, ACROSS)?;
    let bottom = TOP + ROW * rows.len() as f64;
    let mut svg = Svg::new(
        bottom,
        "Times as fast as the best peer: case ●, mean ◆, target |",
    );
    for tick in axis.ticks() {
        let x = axis.place(tick);
        svg.line(
            &[(x, TOP), (x, bottom)],
            if tick == 1.0 { "black" } else { "#dddddd" },
            1,
        );
        svg.text((x, bottom + 16.0), "middle", "black", &format!("{tick}x"));
    }
    for (index, (results, mean)) in rows.iter().enumerate() {
        let y = TOP + ROW * (index as f64 + 0.5);
        svg.text((ACROSS.start - 10.0, y), "end", "black", results.group.name);
        for ratio in results.ratios() {
            svg.text((axis.place(ratio), y), "middle", "#0072b266", "●");
        }
        if let Some(target) = results.group.goal.ratio() {
            let x = axis.place(target);
            svg.line(&[(x, y - 9.0), (x, y + 9.0)], "#d55e00", 3);
        }
        svg.text((axis.place(*mean), y), "middle", "black", "◆");
    }
    (!rows.is_empty()).then(|| svg.finish())
}

/// The time of one message against its size, for each entrant.
pub fn pingpong(all: &[Results]) -> Option<String> {
    const BOTTOM: f64 = 400.0;
    let curves = Entrant::ALL.map(|entrant| curve(all, entrant));
    let points = || curves.iter().flatten();
    let sizes = Axis::spanning(points().map(|point| point.0), 16.0, ACROSS)?;
    let times = Axis::spanning(points().map(|point| point.1), 10.0, BOTTOM..TOP)?;
    let mut svg = Svg::new(
        BOTTOM,
        "Time for one message over shared memory, by its size",
    );
    for tick in sizes.ticks() {
        svg.text(
            (sizes.place(tick), BOTTOM + 16.0),
            "middle",
            "black",
            &size(tick),
        );
    }
    for tick in times.ticks() {
        let y = times.place(tick);
        svg.line(&[(ACROSS.start, y), (ACROSS.end, y)], "#dddddd", 1);
        svg.text(
            (ACROSS.start - 10.0, y),
            "end",
            "black",
            &format!("{tick} µs"),
        );
    }
    for (index, curve) in curves
        .iter()
        .enumerate()
        .filter(|(_, curve)| !curve.is_empty())
    {
        let placed: Vec<_> = curve
            .iter()
            .map(|&(x, y)| (sizes.place(x), times.place(y)))
            .collect();
        svg.line(&placed, COLOURS[index], 2);
        let legend = (ACROSS.start + 20.0, TOP + 18.0 * (index + 1) as f64);
        svg.text(legend, "start", COLOURS[index], Entrant::ALL[index].title());
    }
    Some(svg.finish())
}

fn size(bytes: f64) -> String {
    let power = (bytes.log2() / 10.0).clamp(0.0, 3.0) as usize;
    format!(
        "{} {}",
        bytes / 1024_f64.powi(power as i32),
        ["B", "KiB", "MiB", "GiB"][power]
    )
}

fn curve(all: &[Results], entrant: Entrant) -> Vec<(f64, f64)> {
    let groups = all
        .iter()
        .filter(|results| SIZE_GROUPS.contains(&results.group.name));
    let mut points: Vec<(f64, f64)> = groups
        .flat_map(|results| &results.rows)
        .filter_map(|row| {
            Some((
                row.case.strip_prefix("pingpong ")?.parse().ok()?,
                row.median(entrant)?,
            ))
        })
        .collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    points
}

/// A logarithmic axis that ends at whole powers of its base.
struct Axis {
    base: f64,
    powers: Range<i32>,
    pixels: Range<f64>,
}

impl Axis {
    fn spanning(values: impl Iterator<Item = f64>, base: f64, pixels: Range<f64>) -> Option<Self> {
        let powers = values
            .map(|value| value.log(base))
            .filter(|power| power.is_finite());
        let powers: Vec<_> = powers.map(|power| power.floor() as i32).collect();
        Some(Self {
            base,
            powers: *powers.iter().min()?..powers.iter().max()? + 1,
            pixels,
        })
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        (self.powers.start..=self.powers.end).map(|power| self.base.powi(power))
    }

    fn place(&self, value: f64) -> f64 {
        let along =
            (value.log(self.base) - f64::from(self.powers.start)) / self.powers.len() as f64;
        self.pixels.start + along * (self.pixels.end - self.pixels.start)
    }
}

struct Svg(String);

impl Svg {
    fn new(bottom: f64, title: &str) -> Self {
        let height = bottom + 36.0;
        let mut svg = Self(format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' \
             font-family='sans-serif' font-size='13'>\n\
             <rect width='100%' height='100%' fill='white'/>\n"
        ));
        svg.text((WIDTH / 2.0, TOP / 2.0), "middle", "black", title);
        svg
    }

    fn line(&mut self, points: &[(f64, f64)], colour: &str, width: u32) {
        let points: String = points
            .iter()
            .map(|(x, y)| format!("{x:.1},{y:.1} "))
            .collect();
        self.0 += &format!(
            "<polyline points='{points}' fill='none' stroke='{colour}' stroke-width='{width}'/>\n"
        );
    }

    fn text(&mut self, (x, y): (f64, f64), anchor: &str, colour: &str, text: &str) {
        self.0 += &format!(
            "<text x='{x:.1}' y='{y:.1}' dy='4' text-anchor='{anchor}' fill='{colour}'>{text}</text>\n"
        );
    }

    fn finish(self) -> String {
        self.0 + "</svg>\n"
    }
}

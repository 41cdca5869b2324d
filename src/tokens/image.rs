//! What an image costs, by the rules that providers publish.

use serde::Deserialize;

use crate::model::Media;

/// Stands in for an image that was sent as a link.
const ASSUMED_PIXELS: (u32, u32) = (1024, 1024);

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(tag = "rule", rename_all = "lowercase", deny_unknown_fields)]
pub enum ImageRule {
    /// Squares of 512 pixels, once the image fits 2,048 and its short side 768.
    Tiles {
        base: u16,
        per_tile: u16,
    },
    /// Squares of 32 pixels, at most 1,536 of them unless the model takes a level of `detail`.
    Patches {
        factor: f64,
        /// What `"detail": "auto"` stands for. Without it, the level makes no difference.
        auto: Option<Detail>,
    },
    /// Squares of 28 pixels, once the image is small enough for both limits.
    Grid {
        longest_edge: u16,
        most: u16,
    },
    /// A token for 750 pixels.
    Area {
        longest_edge: u16,
        most: u16,
    },
    Fixed {
        tokens: u16,
    },
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Detail {
    Low,
    High,
    Original,
}

impl Detail {
    /// The longest edge in pixels, and the most patches.
    fn limits(self) -> (f64, f64) {
        match self {
            Detail::Low => (512.0, 256.0),
            Detail::High => (2048.0, 2500.0),
            Detail::Original => (6000.0, 10_000.0),
        }
    }
}

/// How many squares cover an image that is shrunk until it keeps to both limits.
fn grid((long, short): (f64, f64), (longest_edge, most): (f64, f64)) -> f64 {
    let squares =
        |edge: f64| (edge / 28.0).ceil() * ((edge * short / long).round().max(1.0) / 28.0).ceil();
    let edges = (1..=long.min(longest_edge) as u32).rev();
    let fitting = edges
        .map(|edge| squares(edge.into()))
        .find(|count| *count <= most);
    fitting.unwrap_or(most)
}

/// OpenAI shrinks an image to the area of its patches, and then until one side is whole patches.
fn patches((long, short): (f64, f64), (longest_edge, most): (f64, f64)) -> f64 {
    let shrink = (longest_edge / long).min(1.0);
    let sides = [long, short].map(|pixels| pixels * shrink / 32.0);
    let whole = sides[0].ceil() * sides[1].ceil();
    if whole <= most {
        return whole;
    }
    let sides = sides.map(|side| side * (most / (sides[0] * sides[1])).sqrt());
    // The 1e-6 keeps floating-point error from adding or dropping a patch.
    let [first, second] = sides.map(|side| (side + 1e-6).floor().max(1.0) / side);
    let [across, down] = sides.map(|side| (side * first.min(second) - 1e-6).ceil());
    (across * down).min(most)
}

impl ImageRule {
    /// Only the tile rule is known to match the provider's count exactly.
    pub fn is_exact(self, image: &Media) -> bool {
        let is_known = image.pixels.is_some() || image.detail.as_deref() == Some("low");
        is_known && matches!(self, ImageRule::Tiles { .. })
    }

    pub fn cost(self, image: &Media) -> i64 {
        let (width, height) = image.pixels.unwrap_or(ASSUMED_PIXELS);
        let long = f64::from(width.max(height).max(1));
        let short = f64::from(width.min(height).max(1));
        let squares = |side: f64, shrink: f64| {
            ((long * shrink).floor() / side).ceil() * ((short * shrink).floor() / side).ceil()
        };
        let tokens = match self {
            ImageRule::Tiles { base, .. } if image.detail.as_deref() == Some("low") => base.into(),
            ImageRule::Tiles { base, per_tile } => {
                f64::from(base)
                    + f64::from(per_tile)
                        * squares(512.0, (2048.0 / long).min(768.0 / short).min(1.0))
            }
            ImageRule::Patches { factor, auto } => {
                let limits = match (auto, image.detail.as_deref()) {
                    (None, _) => (2048.0, 1536.0),
                    (_, Some("low")) => Detail::Low.limits(),
                    (_, Some("high")) => Detail::High.limits(),
                    (_, Some("original")) => Detail::Original.limits(),
                    (Some(auto), _) => auto.limits(),
                };
                patches((long, short), limits) * factor
            }
            ImageRule::Grid { longest_edge, most } => {
                grid((long, short), (longest_edge.into(), most.into()))
            }
            ImageRule::Area { longest_edge, most } => {
                let shrink = (f64::from(longest_edge) / long).min(1.0);
                (long * short * shrink * shrink / 750.0).min(most.into())
            }
            ImageRule::Fixed { tokens } => tokens.into(),
        };
        i64::from(tokens.ceil() as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_providers_worked_examples_come_out() {
        let cost = |rule: ImageRule, width, height| {
            rule.cost(&Media {
                is_text: false,
                pixels: Some((width, height)),
                ..Media::default()
            })
        };
        let tiles = ImageRule::Tiles {
            base: 85,
            per_tile: 170,
        };
        assert_eq!(
            [cost(tiles, 1024, 1024), cost(tiles, 2048, 4096)],
            [765, 1105]
        );
        assert_eq!(
            tiles.cost(&Media {
                is_text: false,
                detail: Some("low".into()),
                ..Media::default()
            }),
            85
        );
        let patches = ImageRule::Patches {
            factor: 1.0,
            auto: None,
        };
        assert_eq!(
            [cost(patches, 1024, 1024), cost(patches, 1800, 2400)],
            [1024, 1452]
        );
        let grid = |longest_edge, most| ImageRule::Grid { longest_edge, most };
        assert_eq!(
            [
                cost(grid(1568, 1568), 1000, 1000),
                cost(grid(1568, 1568), 1920, 1080)
            ],
            [1296, 1560]
        );
        assert_eq!(
            [
                cost(grid(2576, 4784), 1920, 1080),
                cost(grid(2576, 4784), 3840, 2160)
            ],
            [2691, 4784]
        );
        let area = ImageRule::Area {
            longest_edge: 1568,
            most: 1600,
        };
        assert_eq!(
            [
                cost(area, 200, 200),
                cost(area, 1000, 1000),
                cost(area, 9000, 9000)
            ],
            [54, 1334, 1600]
        );
    }
}

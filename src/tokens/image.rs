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
    /// Squares of 32 pixels, at most 1,536 of them.
    Patches {
        factor: f64,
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

impl ImageRule {
    pub fn cost(self, image: &Media) -> i64 {
        let (width, height) = image.pixels.unwrap_or(ASSUMED_PIXELS);
        let (long, short) = (
            f64::from(width.max(height).max(1)),
            f64::from(width.min(height).max(1)),
        );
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
            ImageRule::Patches { factor } => squares(32.0, 1.0).min(1536.0) * factor,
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
                detail: Some("low".into()),
                ..Media::default()
            }),
            85
        );
        assert_eq!(cost(ImageRule::Patches { factor: 1.0 }, 1024, 1024), 1024);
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

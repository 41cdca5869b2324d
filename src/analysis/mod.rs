//! Questions asked of turns: searches, histories, costs and checks.

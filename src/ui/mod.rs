//! The terminal interface. Keys become actions, actions change state, drawing reads state.

//! From recorded text back to its template, and from an edited template to the same turns again.

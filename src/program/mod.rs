//! From the source that a model wrote to the JavaScript that runs, and back.

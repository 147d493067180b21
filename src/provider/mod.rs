//! Model providers' tool-calling JSON.

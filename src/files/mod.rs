//! File tools confined to one folder.

//! A tree of the key sequences ("shapes") that the objects of one JSON document have had so far.
//!
//! The decoder uses it to recognise a record's next key by its bytes, without a hash look-up. The tree also keeps one
//! sample object for each sequence that repeats, because QuickJS adds a property quickly only while some other object
//! has the resulting layout. Together these nearly halve the time to decode a list of records.
#![expect(unsafe_code, reason = "holds atoms and objects of the C API")]

use rquickjs::qjs;

/// These bounds keep the tree small when objects are used as dictionaries, whose keys never repeat.
const MOST_SHAPES: usize = 2048;
const MOST_BRANCHES: usize = 8;
const MOST_SAMPLE_KEYS: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Shape(usize);

#[derive(Default)]
struct Node<'a> {
    /// The last key as it stands in the text, quotes included.
    key: &'a [u8],
    atom: qjs::JSAtom,
    parent: Option<Shape>,
    branches: Vec<Shape>,
    /// The shape with no keys yet from which the objects nested under this node's key start.
    inner: Option<Shape>,
    sample: Option<qjs::JSValue>,
}

pub(super) struct Shapes<'a> {
    ctx: *mut qjs::JSContext,
    nodes: Vec<Node<'a>>,
}

impl<'a> Shapes<'a> {
    pub(super) fn new(ctx: *mut qjs::JSContext) -> Self {
        Self { ctx, nodes: Vec::new() }
    }

    /// A new shape with no keys.
    pub(super) fn root(&mut self) -> Shape {
        self.nodes.push(Node::default());
        Shape(self.nodes.len() - 1)
    }

    pub(super) fn inner(&mut self, shape: Shape) -> Shape {
        let inner = self.nodes[shape.0].inner.unwrap_or_else(|| self.root());
        *self.nodes[shape.0].inner.insert(inner)
    }

    /// If `text` starts with a key that has followed `shape` before, gives the shape with that key added, the key's
    /// atom and the key's length in bytes.
    #[inline]
    pub(super) fn follow(&mut self, shape: Shape, text: &[u8]) -> Option<(Shape, qjs::JSAtom, usize)> {
        let next = *self.nodes[shape.0].branches.iter().find(|next| text.starts_with(self.nodes[next.0].key))?;
        if self.nodes[next.0].sample.is_none() {
            self.nodes[next.0].sample = Some(self.sample(next));
        }
        Some((next, self.nodes[next.0].atom, self.nodes[next.0].key.len()))
    }

    /// Adds a key after `shape`, and takes over its atom, unless the tree is full.
    pub(super) fn extend(&mut self, shape: Shape, key: &'a [u8], atom: qjs::JSAtom) -> Option<Shape> {
        if self.nodes.len() >= MOST_SHAPES || self.nodes[shape.0].branches.len() >= MOST_BRANCHES {
            return None;
        }
        let next = Shape(self.nodes.len());
        self.nodes.push(Node { key, atom, parent: Some(shape), ..Node::default() });
        self.nodes[shape.0].branches.push(next);
        Some(next)
    }

    /// Makes an object with the keys of `shape`. Errors are ignored: they mean a full heap, which ends the run.
    #[cold]
    fn sample(&self, shape: Shape) -> qjs::JSValue {
        let lineage = std::iter::successors(Some(&self.nodes[shape.0]), |node| Some(&self.nodes[node.parent?.0]));
        let atoms: Vec<_> =
            lineage.filter(|node| node.parent.is_some()).map(|node| node.atom).take(MOST_SAMPLE_KEYS + 1).collect();
        if atoms.len() > MOST_SAMPLE_KEYS {
            return qjs::JS_UNDEFINED;
        }
        // SAFETY: the context and the atoms are alive. If `JS_NewObject` failed, defining a property fails harmlessly.
        unsafe {
            let sample = qjs::JS_NewObject(self.ctx);
            for &atom in atoms.iter().rev() {
                qjs::JS_DefinePropertyValue(self.ctx, sample, atom, qjs::JS_NULL, qjs::JS_PROP_C_W_E as _);
            }
            sample
        }
    }
}

impl Drop for Shapes<'_> {
    fn drop(&mut self) {
        for node in &self.nodes {
            // SAFETY: each node owns one reference to its atom and to its sample; a root's atom is the null one.
            unsafe {
                qjs::JS_FreeAtom(self.ctx, node.atom);
                node.sample.into_iter().for_each(|sample| qjs::JS_FreeValue(self.ctx, sample));
            }
        }
    }
}

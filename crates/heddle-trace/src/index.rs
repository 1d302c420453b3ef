//! The numbers that stand for a trace's events, processes, channels and names.

use std::num::NonZeroU32;

macro_rules! indices {
    ($($(#[$comment:meta])* $name:ident,)*) => {$(
        $(#[$comment])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(NonZeroU32);

        impl $name {
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(NonZeroU32::MIN.saturating_add(index as u32))
            }

            #[inline]
            pub fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                write!(formatter, "{}({})", stringify!($name), self.index())
            }
        }
    )*};
}

// Each is stored plus one, so that an `Option` of it takes four bytes too.
indices! {
    /// Events are numbered as they were read.
    EventId,
    /// Processes are numbered as their first events were read.
    ProcessId,
    ChannelId,
    /// A name: that of a process, kind, channel, type, site or source position.
    Symbol,
}

/// Lists, numbered from 0, in one allocation.
pub struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    /// Puts each item in the list that it names, and keeps their order.
    pub fn new(count: usize, items: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0u32; count + 2];
        items.clone().for_each(|(list, _)| starts[list + 2] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut sorted = items.clone().next().map_or(Vec::new(), |(_, first)| vec![first; total as usize]);
        items.for_each(|(list, item)| {
            sorted[starts[list + 1] as usize] = item;
            starts[list + 1] += 1;
        });
        starts.pop();
        Self { starts, items: sorted }
    }

    #[inline]
    pub fn get(&self, list: usize) -> &[T] {
        &self.items[self.range(list)]
    }

    /// Where a list is in [`Self::items`].
    #[inline]
    pub fn range(&self, list: usize) -> std::ops::Range<usize> {
        self.starts[list] as usize..self.starts[list + 1] as usize
    }

    /// Keeps the order of equal items.
    pub fn sort_each_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        for list in 0..self.starts.len() - 1 {
            let range = self.range(list);
            self.items[range].sort_by_key(&key);
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[T]> + Clone {
        (0..self.starts.len() - 1).map(|list| self.get(list))
    }

    /// The items of all the lists.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub(crate) fn filtered(&self, keep: impl Fn(T) -> bool) -> Self {
        let items =
            self.iter().enumerate().flat_map(|(list, items)| items.iter().map(move |item| (list, *item)));
        Self::new(self.starts.len() - 1, items.filter(|(_, item)| keep(*item)))
    }
}

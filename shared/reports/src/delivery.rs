//! Sends a report's file where its request said.

mod courier;
mod deliverer;
mod links;
mod turns;

pub use self::{
    courier::{Courier, Letter, Parcel, Placed},
    deliverer::{Deliverer, PublicUrl},
    links::{FILE_LINKS, MailLinks, UNSUBSCRIBE_LINKS, Unsubscription},
};

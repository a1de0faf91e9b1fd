//! Servers joined through a real `nats-server`, in real time. What the servers say to each other is tested in
//! virtual time, with the lab's scenarios; these cover what only NATS can show.

mod access;
mod game_state;
mod leaf_nodes;
mod outages;
mod site;

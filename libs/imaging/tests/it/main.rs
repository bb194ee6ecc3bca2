mod exact;
mod filters;
mod photo;

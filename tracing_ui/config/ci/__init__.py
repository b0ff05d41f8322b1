"""What `callsheet run` is made of. It talks to a server over HTTP, and needs neither Django nor a data folder."""

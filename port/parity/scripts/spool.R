# The values of the kept calls go to one file as they come, so that memory does not grow with them. Python reads them
# there, each by its number.

MOST_WAITING_BYTES <- 4e6

spool_path <- tempfile("nnport")
spooled_sizes <- numeric()
waiting_values <- list()
waiting_bytes <- 0
references <- list()  # the environments in arguments, which a repeated call needs

# Add a value, and give its number.
spool <- function(value, is_argument = FALSE) {
  bytes <- pack(value, function(reference) {
    if (is_argument) references[[length(references) + 1]] <<- reference
    as.character(length(references))
  })
  spooled_sizes[length(spooled_sizes) + 1] <<- length(bytes)
  waiting_values[[length(waiting_values) + 1]] <<- bytes
  waiting_bytes <<- waiting_bytes + length(bytes)
  if (waiting_bytes > MOST_WAITING_BYTES) flush_spool()
  length(spooled_sizes)
}

# The file is not left open, since the script could see or close it.
flush_spool <- function() {
  connection <- file(spool_path, "ab")
  on.exit(close(connection))
  for (bytes in waiting_values) writeBin(bytes, connection)
  waiting_values <<- list()
  waiting_bytes <<- 0
}

spooled_argument <- function(number) {
  flush_spool()
  connection <- file(spool_path, "rb")
  on.exit(close(connection))
  seek(connection, sum(spooled_sizes[seq_len(number - 1)]))
  unserialize(connection, function(position) references[[as.integer(position)]])
}

spool_file <- function(path) spool(readBin(path, raw(), file.size(path)))

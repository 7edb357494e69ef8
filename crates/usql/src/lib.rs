//! The U-SQL front end: script text to a job.

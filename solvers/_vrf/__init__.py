"""The code that Learn-VRF and ARLC share. They differ only in their formula templates."""
